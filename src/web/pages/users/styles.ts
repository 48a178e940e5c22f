// These are the styles of the Users pages.
import { GRANT_STYLES } from '../../components/grant-styles.js';

export const USERS_STYLES = `${GRANT_STYLES}
.entry > small code, .entry div > small code { display: inline-block; padding: .1em .4em; border-radius: .3rem; background: var(--inset); }
.entry > details, details.item { margin: 0; }
details.item { padding-bottom: 0; }
.entry summary { position: relative; }
.levels { margin-top: 1rem; }
.levels legend { margin-bottom: .25rem; font-weight: 600; }
.levels .options { grid-template-columns: repeat(auto-fit, minmax(11rem, 1fr)); }
`;
