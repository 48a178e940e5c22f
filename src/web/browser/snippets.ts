// This script shows the Copy button of each `Snippet`, in a browser that lets a page write to the clipboard.
import { findAll, requireElement } from './dom.js';

if (navigator.clipboard) for (const snippet of findAll('.snippet')) enableCopying(snippet);

function enableCopying(snippet: HTMLElement): void {
  const text = requireElement('pre', snippet);
  const button = requireElement('button', snippet);
  const label = requireElement('span', button);
  button.hidden = false;
  button.addEventListener('blur', () => {
    label.textContent = 'Copy';
  });
  button.addEventListener('click', async () => {
    const status = requireElement('#copied');
    try {
      await navigator.clipboard.writeText(text.textContent);
      label.textContent = 'Copied';
      status.textContent = `Copied ${button.dataset.subject}.`;
    } catch {
      getSelection()?.selectAllChildren(text);
      status.textContent = 'The text is selected. Copy it yourself.';
    }
  });
}
