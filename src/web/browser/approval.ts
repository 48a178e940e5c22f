// The approval page counts down the time that is left, and reloads when it has run out.

const timer = document.querySelector<HTMLElement>('[data-ms-left]');
if (timer) countDown(timer);

function countDown(display: HTMLElement): void {
  // The count starts from the gateway's figure, because this device's clock may be wrong.
  const end = Date.now() + Number(display.dataset.msLeft);
  const ticking = setInterval(() => {
    const seconds = Math.max(0, Math.ceil((end - Date.now()) / 1000));
    display.textContent = `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
    if (seconds > 0) return;
    clearInterval(ticking);
    location.replace(location.pathname);
  }, 1000);
}
