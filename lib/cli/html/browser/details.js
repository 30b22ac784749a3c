/* global getSelection, navigator */
/** @import { MapData, MapFault, MapRow } from './data.ts' */

import { byId, element } from './dom.js';

/** @param {string} command */
export function commandBox(command) {
  const button = element('button', { class: 'copy', type: 'button' }, 'Copy');
  return element('div', { class: 'command' }, element('code', {}, command), button);
}

/** @param {HTMLElement} button */
export async function copyCommand(button) {
  const code = /** @type {Element} */ (button.previousElementSibling);
  getSelection()?.selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = 'Copied';
  } catch {
    // A page served without TLS has no clipboard.
    button.textContent = 'Selected';
  }
}

/** @param {MapFault} fault */
export function faultDetails({ summary, since, evidence, nextStep }) {
  return [
    element('p', {}, summary),
    element('ul', {}, ...[...evidence, `Since ${since}.`].map((line) => element('li', {}, line))),
    ...(nextStep ? [element('p', {}, element('strong', {}, 'Next: '), nextStep.advice)] : []),
    ...(nextStep?.command ? [commandBox(nextStep.command)] : []),
  ];
}

/**
 * @param {MapData} data
 * @param {MapRow} node
 * @param {number} column
 */
export function showDetails(data, node, column) {
  const daemonSet = data.daemonSets[column];
  const { mark, reason } = data.outcomes[node.cells[column]];
  const fault = data.faults.find(({ id }) => id === `${daemonSet.name}@${node.name}`);
  byId('details').replaceChildren(
    element('h3', {}, daemonSet.name, element('span', { class: 'faint' }, ' on '), node.name),
    element('p', {}, element('span', { class: `badge ${mark}` }, data.legend[mark].label), ' ', reason),
    ...(fault ? faultDetails(fault) : []),
    element('p', { class: 'faint' }, 'For every check, in order:'),
    commandBox(`everynode explain ${daemonSet.word} ${node.word}`),
  );
}
