// The Waiting page counts down each held call.
import { findAll } from './dom.js';

const TICK_MS = 3000;
const loadedAt = Date.now();

setInterval(() => {
  for (const timer of findAll('[data-ends-in]')) {
    const minutes = Math.ceil((Number(timer.dataset.endsIn) + loadedAt - Date.now()) / 60_000);
    timer.textContent = minutes > 0 ? `${minutes} min left` : 'expired';
  }
}, TICK_MS);
