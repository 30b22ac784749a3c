import { COLOURS } from './colours.ts';
import { DAEMONSETS } from './daemonsets.ts';
import { ELEMENTS } from './elements.ts';
import { MAP } from './map.ts';

export const STYLE = [COLOURS, ELEMENTS, MAP, DAEMONSETS].join('');
