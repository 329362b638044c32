/** As in package.json. It is written here so that a bundled application needs no file for it. */
export const VERSION = '0.1.0';
