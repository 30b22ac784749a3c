// What the map shows is kept in the URL alone, so that Back, a reload and a shared link all restore it. The CLI writes
// links with this module too.

export const FILTERS = ['search', 'pool', 'daemonset', 'outcome', 'skip'] as const;

/** Each is also the ID of a control. */
export const FIELDS = [...FILTERS, 'rows'] as const;

const KEYS = ['cluster', ...FIELDS, 'page'] as const;

/**
 * An empty filter matches everything. `outcome` is a mark or a finding's cause, and `skip` one obstacle or `onlySkip`.
 * `rows` is `pools` or `nodes`, and `page` counts from 1. `cluster` is for a page that has several.
 */
export type View = Record<(typeof KEYS)[number], string>;

/** The filter for the nodes that have this reason and no further obstacle, which is what a count of skips counts. */
export const onlySkip = (reason: string): string => `only: ${reason}`;

const MAP_LINK = '#map?';

/** `section` is the ID of the part to show in place of the map. */
export const linkTo = (view: Partial<View> & { section?: string }): string =>
  MAP_LINK + new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();

const queryIn = (link: string) => new URLSearchParams(link.startsWith(MAP_LINK) ? link.slice(MAP_LINK.length) : '');

export const sectionIn = (link: string): string =>
  link.startsWith(MAP_LINK) ? (queryIn(link).get('section') ?? '') : link.slice(1);

export function viewIn(link: string): View {
  const query = queryIn(link);
  return Object.fromEntries(KEYS.map((key) => [key, query.get(key) ?? ''])) as View;
}
