/** The function reference, as Markdown made from the functions' definitions. */
import type { Family } from '../../operators/functions/definition.ts';
import { FAMILIES } from '../../operators/functions/registry.ts';
import { spelledForm } from '../../planner/bind/near-forms.ts';

export type Entry = Family['functions'][number];

export const INDEX_PAGE = 'docs/functions.md';
export const FAMILY_FOLDER = 'docs/functions';

const GENERATED = '<!-- Written by `npm run docs` from the definitions in operators/functions/. -->';

const INTRODUCTION = `Names, result types and answers are DuckDB 2.0's, but for the differences that each page lists. Names ignore
case. A NULL argument gives NULL unless a description says otherwise. \`x.f(y)\` is another way to write \`f(x, y)\`.
Window functions are on [their own page](windows.md).`;

const ADDING_A_FUNCTION = `## Adding a function

A function is one entry in its family's file in \`operators/functions/\`, with its signature beside its code:

\`\`\`ts
scalar('strlen', [takes(['VARCHAR'], BIGINT, ({ f }, [text]) => lengthValue(f, text.length))], {
  about: 'The number of bytes, in UTF-8.',
  example: ["strlen('héllo')", '6'],
}),
\`\`\`

The code runs while the query compiles, and emits WebAssembly. It sees no NULL unless the function is declared
\`strict: false\`. An exact result states its range, which must be true: \`Whole\` works ranges out for a formula.
\`call.checks\` fails the query with the arguments in the message; declare such a function \`CAN_FAIL\`. An argument that
is read while compiling, such as a format, is declared with \`constantAt\`. A function that is rarely called can be
written in JavaScript, with \`inJavaScript\`.

\`npm run docs\` rewrites these pages, and \`npm run docs -- --examples [family]\` runs the examples instead.
\`npm test\` runs them too. One \`expectLikeDuckDb\` line in \`test/functions/\` compares a function with DuckDB's.`;

function fileOf({ title }: Family): string {
  return `${title.toLowerCase().replaceAll(/\W+/g, '-')}.md`;
}

function isOperator({ name }: Entry): boolean {
  return !/^\w/.test(name);
}

/** Operators come first, as they are defined, and the rest by name. */
function sorted({ functions }: Family): Entry[] {
  const named = functions.filter((entry) => !isOperator(entry));
  return [
    ...functions.filter(isOperator),
    ...named.sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name))),
  ];
}

function code(text: string): string {
  return `\`${text}\``;
}

function section({ name, forms, aliases = [], about, example }: Entry): string {
  const also = aliases.length > 0 ? `Also ${aliases.map(code).join(', ')}.` : '';
  return [
    `## ${code(name)}`,
    [...new Set(forms)].map((form) => `- ${code(spelledForm(form))}`).join('\n'),
    `${about ?? ''} ${also}`.trim(),
    example && `\`\`\`sql\nSELECT ${example[0]};\n-- ${example[1] === '' ? '(empty)' : example[1]}\n\`\`\``,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function familyPage(family: Family): string[] {
  const notes = family.notes === undefined ? [] : [family.notes.trim()];
  return [`# ${family.title}`, '[All functions](../functions.md)', ...notes, ...sorted(family).map(section)];
}

function indexPage(): string[] {
  const lists = FAMILIES.flatMap((family) => [
    `## [${family.title}](functions/${fileOf(family)})`,
    [...new Set(sorted(family).map(({ name }) => code(name)))].join(', '),
  ]);
  return ['# Functions', INTRODUCTION, ...lists, ADDING_A_FUNCTION];
}

/** Each page's text, by its path. */
export function referencePages(): Map<string, string> {
  const text = (paragraphs: string[]): string => `${[GENERATED, ...paragraphs].join('\n\n')}\n`;
  const pages = new Map([[INDEX_PAGE, text(indexPage())]]);
  for (const family of FAMILIES) {
    const path = `${FAMILY_FOLDER}/${fileOf(family)}`;
    if (pages.has(path)) throw new Error(`Two families are called ${family.title}`);
    pages.set(path, text(familyPage(family)));
  }
  return pages;
}
