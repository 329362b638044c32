/** JSON is text. Generated code scans it for constant paths, and JavaScript does the rest on a tree. */
import type { Family } from '../definition.ts';
import { CONVERSION_FUNCTIONS } from './conversion.ts';
import { DOCUMENT_FUNCTIONS } from './documents.ts';
import { EXTRACT_FUNCTIONS } from './extract.ts';

const NOTES = `These take JSON or any text, and malformed text is an error. JSON may be nested 1,000 deep, and may hold \`NaN\`, \`Infinity\` and \`-Infinity\`. Where a key is repeated, the first counts.

| Path | Meaning |
|---|---|
| \`'$.a."b.c"[0]'\` | JSONPath. Indexes count from 0; \`[-1]\` or \`[#-1]\` is the last element. |
| \`'$.*'\`, \`'$[*]'\`, \`'$..a'\` | Wildcards: every member, every element, \`a\` at any depth. The result is a list, and the path must be a constant. |
| \`'/a/0'\` | JSON pointer. |
| \`'a'\`, \`0\` | One key, or one index. |
| \`['a', '$.b']\` | A list of paths, which gives a list of results. |

A constant path of keys and indexes from the front is much the fastest, since no tree is built for it.

**Differences from DuckDB.**

- A comma before a closing bracket is malformed, and so are other spellings of \`NaN\` and \`Infinity\`.
- A number with more digits than a DOUBLE holds keeps them all. Others are respelled as in DuckDB: \`1.50\` becomes \`1.5\`.
- \`json_pretty\` also indents \`NaN\` and integers of more than 64 bits.
- A DOUBLE −0.0 is written as \`0.0\`.
- \`from_json\` turns a number into VARCHAR as JSON spells it: \`1e-7\`, where DuckDB has \`1e-07\`.`;

export const JSON_FAMILIES: readonly Family[] = [
  {
    title: 'JSON',
    notes: NOTES,
    functions: [...EXTRACT_FUNCTIONS, ...DOCUMENT_FUNCTIONS, ...CONVERSION_FUNCTIONS],
  },
];
