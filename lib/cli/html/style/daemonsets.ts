import { css } from '../markup.ts';

export const DAEMONSETS = css`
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
`;
