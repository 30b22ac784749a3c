import { css } from '../markup.ts';

export const MAP = css`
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

  @media (width < 62rem) {
    .panes {
      grid-template-columns: minmax(0, 1fr);
    }
  }
`;
