/** Conveniences, but for the session's key on a loopback URL: see `readVisitorForm`. */
export const SCRIPT = `
const signedIn = document.querySelector('[data-owner-key]');
if (signedIn) {
  localStorage.setItem('ownerKey', signedIn.dataset.ownerKey);
  location.replace(signedIn.href);
}

// This fires for a submission and for "new FormData(form)" alike, also in a form that was added later.
addEventListener('formdata', ({ formData }) => {
  if (formData.has('ownerKey')) formData.set('ownerKey', localStorage.getItem('ownerKey') ?? '');
}, true);

// A second click would cancel the first answer, which alone leads on.
const sentAt = new Map();
addEventListener('submit', (event) => {
  if (event.defaultPrevented || event.target.method !== 'post') return;
  if (event.timeStamp - sentAt.get(event.target) < 5000) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});
addEventListener('pageshow', () => sentAt.clear());
`;
