// All that the package exports.
export type { SettingsInput as EverynodeSettings } from '../lib/config/settings.ts';
export { Everynode, type EverynodeProps } from './everynode.ts';
