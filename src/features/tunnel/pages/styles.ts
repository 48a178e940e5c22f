// These are the styles of the Tunnels pages.
import { GRANT_STYLES } from '../../../web/components/grant-styles.js';

export const TUNNELS_STYLES = `${GRANT_STYLES}
h1 .badge { margin-left: .25rem; vertical-align: .25em; letter-spacing: 0; }
h1 .badge.plain { background: var(--line); color: var(--text); }
h1 + .notice::first-letter { text-transform: uppercase; }
.card > .inline .field { margin-top: 0; }
.card > .inline + small { margin-top: .5rem; }
.tally { margin-top: 1.75rem; align-items: end; }
.tally .inline { flex: 0 1 22rem; flex-wrap: nowrap; margin: 0; }
.tally .inline button { flex: none; }
.tunnels { padding-block: .25rem; list-style: none; }
.tunnels li { position: relative; margin: 0; }
.tunnels li:first-child { border-top: 0; }
.tunnels a { font-weight: 600; text-decoration: none; }
.tunnels a:hover { text-decoration: underline; }
.tunnels a::after { content: ''; position: absolute; inset: 0; }
.tunnels .badge { flex: none; }
.card > h2 + p { margin-top: 0; }
`;
