// What the viewer has chosen is kept in the address, so Back and Reload work, and every control is a link.

export const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

/** The present choices with some changed; null drops one. */
export const choosing = (changes) => `#${query({ ...chosen(), ...changes }).toString() || "job="}`;
