/** `npm test` runs each fault case quickly, and `npm run stress` runs the same case at its full size. */
export const isFull = process.env.STRESS === 'full';

export const sized = (quick, full) => (isFull ? full : quick);
