// Prettier parses and formats what is tagged so.
const css = String.raw;

export const STYLE = css`
  :root {
    color-scheme: light dark;
    --page: light-dark(#f6f7f9, #0f1217);
    --card: light-dark(#fff, #181c23);
    --line: light-dark(#dcdfe5, #2e3440);
    --text: light-dark(#1a1f28, #e4e8ee);
    --faint: light-dark(#5b6472, #9aa4b2);
    --accent: light-dark(#1d5bd6, #82b1ff);
    --good: light-dark(#1c7442, #6fd39a);
    --mono: ui-monospace, 'SF Mono', Menlo, Consolas, monospace;
  }
  .critical {
    --fill: light-dark(#c62828, #ff7b72);
    --ink: light-dark(#fff, #2b0705);
  }
  .warning {
    --fill: #f5b83d;
    --ink: #3a2600;
  }
  .unjudged {
    --fill: light-dark(#7040c0, #c4a5ff);
    --ink: var(--card);
  }
  .settling,
  .info {
    --fill: light-dark(#bcd6ff, #25467c);
    --ink: light-dark(#123f96, #d3e3ff);
  }
  .uncovered {
    --fill: var(--line);
    --ink: var(--text);
  }
  .covered {
    --fill: light-dark(#e1f3e8, #173226);
    --ink: var(--good);
  }
  .skipped,
  .ignored {
    --fill: var(--page);
    --ink: var(--faint);
  }

  * {
    box-sizing: border-box;
  }
  body {
    max-width: 88rem;
    margin: 0 auto;
    padding: 2rem clamp(0.75rem, 3vw, 2rem) 4rem;
    background: var(--page);
    color: var(--text);
    font:
      0.9375rem/1.5 system-ui,
      sans-serif;
    overflow-wrap: anywhere;
  }
  h1,
  h2,
  h3,
  p,
  ul {
    margin: 0.4rem 0;
  }
  h1 {
    font-size: 1.75rem;
    line-height: 1.2;
  }
  h2 {
    margin: 2rem 0 0.6rem;
    font-size: 1.15rem;
  }
  h3 {
    font-size: 1rem;
  }
  ul {
    padding-left: 1.2rem;
  }
  a {
    color: var(--accent);
  }
  :focus-visible {
    outline: 2px solid var(--accent);
    outline-offset: 1px;
  }
  button,
  input,
  select {
    max-width: 100%;
    padding: 0.3rem 0.6rem;
    border: 1px solid var(--line);
    border-radius: 6px;
    background: var(--card);
    color: var(--text);
    font: inherit;
  }
  button:enabled,
  summary {
    cursor: pointer;
  }
  button:disabled {
    opacity: 0.45;
  }

  nav {
    display: flex;
    gap: 1.2rem;
    align-items: baseline;
  }
  .brand {
    margin-right: auto;
    color: var(--accent);
    font: 700 0.95rem var(--mono);
  }
  .faint {
    color: var(--faint);
    font-weight: 400;
  }
  .notes {
    padding: 0;
    list-style: none;
  }
  .card {
    min-width: 0;
    border: 1px solid var(--line);
    border-radius: 8px;
    background: var(--card);
  }
  .badge {
    padding: 0.1rem 0.5rem;
    border-radius: 1rem;
    background: var(--fill);
    color: var(--ink);
    font-size: 0.8rem;
    font-weight: 600;
    white-space: nowrap;
  }
  .command {
    display: flex;
    gap: 0.5rem;
    align-items: start;
    margin: 0.4rem 0;
    padding: 0.4rem 0.4rem 0.4rem 0.7rem;
    border-radius: 6px;
    background: var(--page);
  }
  .command code {
    flex: 1;
    align-self: center;
    font: 0.82rem/1.5 var(--mono);
    white-space: pre-wrap;
  }
  .copy {
    flex: none;
    padding: 0.1rem 0.5rem;
    font-size: 0.8rem;
  }

  details {
    margin-bottom: 0.4rem;
    padding: 0.55rem 1rem;
  }
  details a {
    margin-right: 1rem;
  }
  summary strong {
    margin: 0 0.4rem;
  }

  #filters {
    display: flex;
    flex-wrap: wrap;
    gap: 0.5rem 1rem;
    margin-bottom: 0.6rem;
  }
  #filters label {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    max-width: 20rem;
    color: var(--faint);
    font-size: 0.85rem;
  }
  #filters :is(input, select) {
    height: 2rem;
  }
  .panes {
    display: grid;
    grid-template-columns: minmax(0, 1fr) 26rem;
    gap: 0.75rem;
    align-items: start;
  }
  #details {
    padding: 0.6rem 1rem;
  }
  #scroller {
    max-height: max(24rem, 62vh);
    overflow: auto;
    border-radius: 8px 8px 0 0;
    scroll-padding: 11rem 0 0.5rem min(22rem, 40vw);
  }
  #grid {
    border-spacing: 0;
    white-space: nowrap;
  }
  #grid th {
    position: sticky;
    background: var(--card);
    font: 0.8rem var(--mono);
    text-align: left;
  }
  #grid th:first-child {
    left: 0;
    max-width: min(22rem, 40vw);
    padding: 0 0.75rem 0 1rem;
    overflow: hidden;
    text-overflow: ellipsis;
  }
  #grid thead th {
    top: 0;
    z-index: 1;
    padding: 0.6rem 0 0.3rem;
    vertical-align: bottom;
  }
  #grid thead th:first-child {
    z-index: 2;
    padding-bottom: 0.3rem;
    color: var(--faint);
  }
  #grid thead span {
    display: block;
    max-height: 10rem;
    margin: auto;
    overflow: hidden;
    line-height: 1.05;
    text-overflow: ellipsis;
    writing-mode: vertical-rl;
    rotate: 180deg;
  }
  #grid small {
    display: block;
    color: var(--faint);
    font-size: 0.65rem;
  }
  #grid td,
  .legend span {
    border-radius: 6px;
    background: var(--fill);
    color: var(--ink);
    font-size: 0.8rem;
    font-weight: 700;
    text-align: center;
  }
  #grid td {
    width: 2.1rem;
    min-width: 2.1rem;
    height: 1.65rem;
    padding: 0;
    border: 2px solid var(--card);
    cursor: pointer;
  }
  #grid td[aria-selected] {
    outline: 2px solid var(--text);
    outline-offset: -2px;
  }
  #grid td:focus-visible {
    outline: 3px solid var(--accent);
  }
  #grid tbody tr:is(:hover, :has([aria-selected])) th {
    color: var(--accent);
  }
  .foot,
  .pager,
  .legend {
    display: flex;
    flex-wrap: wrap;
    gap: 0.3rem 0.9rem;
    align-items: center;
  }
  .pager {
    gap: 0.4rem;
  }
  .pager button {
    padding: 0.1rem 0.5rem;
  }
  .foot {
    padding: 0.5rem 1rem;
    border-top: 1px solid var(--line);
    font-size: 0.85rem;
  }
  .legend {
    margin: 0 auto 0 0;
    padding: 0;
    list-style: none;
  }
  .legend span {
    display: inline-block;
    width: 1.4rem;
  }

  .sideways {
    overflow-x: auto;
  }
  #daemonsets table {
    width: 100%;
    border-collapse: collapse;
  }
  #daemonsets :is(th, td) {
    padding: 0.45rem 1rem;
    font-weight: 400;
    text-align: left;
    vertical-align: top;
    white-space: nowrap;
  }
  #daemonsets thead {
    color: var(--faint);
    font-size: 0.85rem;
  }
  #daemonsets tbody tr {
    border-top: 1px solid var(--line);
  }
  #daemonsets .skips div {
    min-width: 20rem;
    color: var(--faint);
    white-space: normal;
  }
  progress {
    width: 5rem;
    height: 0.5rem;
    margin: 0 0.4rem 0.15rem 0;
    border: 0;
    background: var(--fill);
    vertical-align: baseline;
    appearance: none;
  }
  progress::-webkit-progress-bar {
    background: var(--fill);
  }
  progress::-webkit-progress-value {
    background: var(--good);
  }
  progress::-moz-progress-bar {
    background: var(--good);
  }

  @media (width < 62rem) {
    .panes {
      grid-template-columns: minmax(0, 1fr);
    }
  }
`;
