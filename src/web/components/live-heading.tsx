// This heading makes a page live. browser/live.ts then keeps each element that has an id and `data-live` up to date.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';

interface Props {
  readonly title: string;
  /** The address to get the page from again. A page that can answer a post to another address needs it. */
  readonly source?: string;
  /** The children are badges. */
  readonly children?: Child;
}

export function LiveHeading({ title, source = '', children }: Props): JSX.Element {
  return (
    <div class="row top">
      <h1 id="title" data-live="">
        <bdi>{title}</bdi> {children}
      </h1>
      <div id="controls" data-source={source} hidden>
        <span id="live">Live</span>
        <button type="button" id="pause">
          Pause
        </button>
      </div>
    </div>
  );
}
