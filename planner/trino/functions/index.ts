import { NESTED } from './nested.ts';
import { NUMBERS } from './numbers.ts';
import { PATTERNS } from './patterns.ts';
import { TEXTS } from './texts.ts';
import { TIMES } from './times.ts';
import { either, type Translation } from './translation.ts';

const ENTRIES = [NUMBERS, TEXTS, PATTERNS, TIMES, NESTED].flatMap((family) => Object.entries(family));

/** By our name. Several families may each have some of its forms. */
export const FUNCTIONS = new Map<string, Translation>();
for (const [name, translation] of ENTRIES) {
  const earlier = FUNCTIONS.get(name);
  FUNCTIONS.set(name, earlier === undefined ? translation : either(earlier, translation));
}

/** These give the same in any time zone. */
export const IGNORING_ZONES: ReadonlySet<string> = new Set([
  ...Object.keys(NESTED),
  'epoch',
  'epoch_us',
  'to_timestamp',
]);
