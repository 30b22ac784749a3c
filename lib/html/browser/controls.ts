import { byId, fieldById } from './dom.ts';
import { FIELDS, FILTERS, type View } from './view.ts';

/** A button that is `disabled` would lose the focus. */
export const setEnabled = (id: string, isEnabled: boolean): void =>
  byId(id).setAttribute('aria-disabled', String(!isEnabled));

export function showInControls(view: View): void {
  for (const id of FIELDS) {
    const field = fieldById(id);
    if (field.value !== view[id]) field.value = view[id];
    // A link to an earlier scan can name a pool or a cause that this one lacks.
    if (field instanceof HTMLSelectElement && field.selectedIndex < 0)
      field.add(new Option(view[id], view[id], false, true));
  }
  setEnabled('reset', FILTERS.some((id) => view[id]) || view.rows === 'nodes');
}

/** Searching or choosing a pool asks for nodes, and undoing that returns to the overview. */
export function viewAfterInput(view: View, { id, value }: HTMLInputElement | HTMLSelectElement): View {
  const next = { ...view, [id]: value, page: '' };
  return id === 'search' || id === 'pool' ? { ...next, rows: next.search || next.pool ? 'nodes' : '' } : next;
}
