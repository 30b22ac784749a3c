// The entry point of the page's script. This folder has its own tsconfig.json, to keep the DOM's globals out of the
// rest of the program.
import { showInControls, viewAfterInput } from './controls.ts';
import { unpack, type MapData, type PackedMap } from './data.ts';
import { byId, closestTarget, copyCommand, fieldById } from './dom.ts';
import { followCluster } from './live.ts';
import { MapView, type Place } from './map-view.ts';
import { moveFocus, selectedCell } from './selection.ts';
import { FIELDS, linkTo, sectionIn, viewIn, type View } from './view.ts';

const dataIn = (json: string) => unpack(JSON.parse(json) as PackedMap);

/**
 * Shows a cluster and returns its map's data, or shows the summary if no cluster has this name. A page of several
 * clusters keeps each in a template, since their elements have the same IDs.
 */
function showCluster(name: string): MapData | undefined {
  const summary = document.getElementById('fleet');
  if (!summary) return document.getElementById('data') ? dataIn(byId('data').textContent) : undefined;

  const template = [...document.querySelectorAll('template')].find(({ dataset }) => dataset.cluster === name);
  summary.hidden = template !== undefined;
  byId('cluster').replaceChildren(template?.content.cloneNode(true) ?? '');
  scrollTo(0, 0);
  return template && dataIn(byId(`${template.id}-data`).textContent);
}

let shown: { cluster: string; link: string; map?: MapView } | undefined;

/** Where the reader was on leaving each link, for Back and Forward. */
const left = new Map<string, { place?: Place; focused: Element | null }>();

function showLocation(showMap = (map: MapView, view: View) => map.show(view)): void {
  if (shown) left.set(shown.link, { place: shown.map?.place, focused: document.activeElement });
  const view = viewIn(location.hash);
  const cluster = document.getElementById('fleet') ? view.cluster : '';
  if (cluster !== shown?.cluster) {
    const data = showCluster(cluster);
    shown = { cluster, link: '', map: data && openMap(data) };
  }
  shown.link = location.hash;
  if (shown.map) showMap(shown.map, view);
}

/** Drawing replaces the cells, and so drops the focus if one of them had it. */
function returnToLocation(): void {
  const { place, focused } = left.get(location.hash) ?? {};
  showLocation((map, view) => map.show(view, place));
  const isStillThere = focused instanceof HTMLElement && focused.isConnected && focused !== document.body;
  const start = place ? null : document.querySelector<HTMLElement>('#cluster a');
  (isStillThere ? focused : (start ?? selectedCell()))?.focus({ preventScroll: true });
}

function go(view: View, how: 'pushState' | 'replaceState' = 'pushState', daemonSet?: string): void {
  history[how](null, '', linkTo(view));
  showLocation((map) => map.show(view, daemonSet));
}

function showSection(id: string): void {
  const section = document.getElementById(id);
  section?.scrollIntoView();
  section?.focus();
}

function follow(link: HTMLElement, daemonSet?: string): void {
  const href = link.getAttribute('href') ?? '';
  // A section's name in the URL would replace the map's filters.
  if (sectionIn(href)) {
    showSection(sectionIn(href));
    return;
  }
  go(viewIn(href), 'pushState', daemonSet);
  byId('map').scrollIntoView();
  selectedCell()?.focus();
}

function onPress(id: string, nextView: () => View): void {
  byId(id).addEventListener('click', () => {
    if (byId(id).getAttribute('aria-disabled') !== 'true') go(nextView());
  });
}

function openMap(data: MapData): MapView {
  const map = new MapView(data);
  const turnedBy = (pages: number): View => ({ ...map.view, page: String(Number(map.view.page) + pages) });

  for (const id of FIELDS) {
    byId(id).addEventListener('input', () => {
      // One step of Back undoes a whole search, not one letter.
      const isTyping = id === 'search' && map.view.search !== '';
      go(viewAfterInput(map.view, fieldById(id)), isTyping ? 'replaceState' : 'pushState');
    });
  }
  onPress('reset', () => ({ ...viewIn(''), cluster: map.view.cluster }));
  onPress('previous', () => turnedBy(-1));
  onPress('next', () => turnedBy(1));
  byId('grid').addEventListener('keydown', (event) => {
    const poolLink = closestTarget(event, 'tbody tr')?.querySelector('a');
    if (event.key === 'Enter' && poolLink) follow(poolLink, map.place?.daemonSet);
    else moveFocus(event);
  });
  byId('grid').addEventListener('focusin', ({ target }) => {
    if (target instanceof HTMLTableCellElement && target !== selectedCell()) map.select(target);
  });
  return map;
}

document.addEventListener('click', (event) => {
  // A link to the top of a cluster or to the summary is left to the browser.
  const [button, link] = [closestTarget(event, '.copy'), closestTarget(event, 'a:not(.cluster)')];
  if (button) void copyCommand(button);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link);
});
addEventListener('popstate', returnToLocation);

document.documentElement.classList.add('scripted');
showLocation();
// A link that was opened in a new tab leads where a click on it would.
const hasFilter = FIELDS.some((id) => viewIn(location.hash)[id]);
showSection(sectionIn(location.hash) || (hasFilter ? 'map' : ''));

if (document.getElementById('stale')) {
  void followCluster((json) => {
    if (json !== undefined) shown?.map?.update(dataIn(json));
    // A filter stays even if the newer page has no option for it.
    else if (shown?.map) showInControls(shown.map.view);
  });
}
