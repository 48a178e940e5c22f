// This module loads the certificate from the operator's files, and again whenever they change.
import { readFileSync } from 'node:fs';
import { stampFile } from '../../config/file/watcher.js';
import type { CertificateFiles } from '../../config/tls.js';
import { type Clock, DAY_MS, type Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Certificate } from './certificate.js';

const POLL_MS = 1000;
const REMINDER_MS = DAY_MS;
/** Tools renew a certificate with a third of its lifetime left, so by this point they have failed. */
const OVERDUE = 0.15;

export function watchCertificateFiles(
  files: CertificateFiles,
  certificate: Certificate,
  clock: Clock,
): Timer {
  const readStamp = () => [files.cert, files.key].map(stampFile).join();
  let lastStamp = readStamp();
  let loadedStamp = lastStamp;
  let remindAt = 0;

  function load(): void {
    try {
      certificate.replace({ cert: readFileSync(files.cert, 'utf8'), key: readFileSync(files.key, 'utf8') });
    } catch (error) {
      certificate.report('could not be loaded', `${messageOf(error)}. Check ${files.cert} and ${files.key}`);
      remindAt = clock.monotonic() + REMINDER_MS;
    }
  }

  load();
  return clock.every(POLL_MS, () => {
    const stamp = readStamp();
    // A renewal writes one file after the other, so both must be the same from one look to the next.
    if (stamp !== lastStamp) lastStamp = stamp;
    else if (stamp !== loadedStamp) {
      loadedStamp = stamp;
      load();
    } else if (certificate.lifeLeft < OVERDUE && clock.monotonic() >= remindAt) {
      remindAt = clock.monotonic() + REMINDER_MS;
      certificate.report('has not been renewed', `put a new one in ${files.cert}`);
    }
  });
}
