/** Functions of text, which is UTF-8: generated code for the common ones, and JavaScript for the rare. */
import type { Family } from '../definition.ts';
import { FORMATTING_FUNCTIONS } from './formatting/functions.ts';
import { HASH_FUNCTIONS } from './hashes.ts';
import { LIKE_FUNCTIONS } from './like.ts';
import { PATH_FUNCTIONS } from './paths.ts';
import { REGEX_FUNCTIONS } from './regex/functions.ts';
import { SIMILARITY_FUNCTIONS } from './similarity.ts';
import { SPLITTING_FUNCTIONS } from './splitting.ts';
import { TEXT_BUILDING_FUNCTIONS } from './text-building.ts';
import { TEXT_FUNCTIONS } from './text.ts';
import { UNICODE_FUNCTIONS } from './unicode.ts';

export const TEXT_FAMILIES: readonly Family[] = [
  {
    title: 'Text',
    notes: `Positions and lengths count code points, from 1. A grapheme is what a reader sees as one character, such as a
letter with its accents or a flag. A string holds at most 256 MiB.

**Differences from DuckDB.** An extreme argument whose result fits, as in \`substring(s, 5000000000)\`, gives that
result where DuckDB sometimes fails. DuckDB has no \`initcap\` or \`btrim\`.`,
    functions: [...TEXT_FUNCTIONS, ...TEXT_BUILDING_FUNCTIONS, ...SPLITTING_FUNCTIONS, ...UNICODE_FUNCTIONS],
  },
  {
    title: 'Patterns',
    notes: `Regular expressions have [RE2's syntax](https://github.com/google/re2/wiki/Syntax), so there is no lookaround and
no backreference, and finding a match takes time linear in the text. \`\\d\`, \`\\w\`, \`\\s\` and \`\\b\` know only ASCII;
\`\\pL\` is any letter. A constant pattern is compiled into the query. One that varies by row is several times slower.

Options are a constant string of letters:

| Option | Meaning |
| --- | --- |
| \`i\`, \`c\` | Ignore case; heed it (the default) |
| \`s\` | \`.\` matches a newline too |
| \`m\`, \`n\`, \`p\` | \`.\` does not (the default). For \`^\` and \`$\` to match at each line, start the pattern with \`(?m)\`. |
| \`l\` | The pattern is plain text |
| \`g\` | \`regexp_replace\` replaces every match |
| \`k\` | \`regexp_extract\` keeps the text if nothing matches |

**Differences from DuckDB.**

| Case | Bobbin | DuckDB |
| --- | --- | --- |
| \`?\` and \`[…]\` in a \`GLOB\` | match a character | match a byte |
| \`\\C\`, which matches a byte | an error | accepted |
| An empty match in \`regexp_extract_all\`, as of \`$\` | listed once | can be listed twice |
| The group of \`regexp_extract\` | 0 to 99, and may vary by row | a constant from 0 to 9 |
| A NULL group or NULL options | NULL | the empty string, or an error |`,
    functions: [...LIKE_FUNCTIONS, ...REGEX_FUNCTIONS],
  },
  {
    title: 'Formatting',
    notes: `In \`format\` and \`printf\`, the letters \`d\`, \`x\`, \`X\`, \`o\` and \`b\` take integers; \`f\`, \`e\`, \`E\`, \`g\` and \`G\` take other
numbers, a \`DECIMAL\` as a \`DOUBLE\`; and \`s\` takes the rest. Any other pairing is a \`DATA_ERROR\`.

**Differences from DuckDB.** A precision cuts text by characters, not bytes, and a filler need not be ASCII.
\`-0.0\` is written as \`0.0\`, and there is
no \`%a\`.`,
    functions: FORMATTING_FUNCTIONS,
  },
  {
    title: 'Text similarity',
    notes: `Case matters. Two strings whose lengths multiply to over 100 million are \`LIMIT_EXCEEDED\`, but for \`hamming\` and
\`jaccard\`.

**Differences from DuckDB.** These compare code points, and DuckDB's compare bytes: \`levenshtein('é', 'e')\` is 1 here
and 2 there.`,
    functions: SIMILARITY_FUNCTIONS,
  },
  {
    title: 'Paths and URLs',
    notes: `Both \`/\` and \`\\\` separate the parts of a path, unless a last argument says \`'forward_slash'\`, \`'backslash'\` or
\`'system'\`.

**Differences from DuckDB.** A NULL option gives NULL, where DuckDB takes the default.`,
    functions: PATH_FUNCTIONS,
  },
  {
    title: 'Hashes',
    functions: HASH_FUNCTIONS,
  },
];
