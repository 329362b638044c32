/** `npm run docs` rewrites the function reference. With `--examples [family]` it runs the examples instead. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { open } from 'bobbin-sql';
import { FAMILIES } from '../../operators/functions/registry.ts';
import { problemsIn } from './examples.ts';
import { FAMILY_FOLDER, referencePages } from './pages.ts';

function writePages(): void {
  const pages = referencePages();
  rmSync(FAMILY_FOLDER, { recursive: true, force: true });
  mkdirSync(FAMILY_FOLDER);
  for (const [path, text] of pages) writeFileSync(path, text);
  console.log(`Wrote ${pages.size} pages`);
}

async function runExamples(wanted: readonly string[]): Promise<void> {
  const isWanted = (title: string): boolean =>
    wanted.length === 0 || wanted.some((word) => title.toLowerCase().includes(word.toLowerCase()));
  const db = await open(undefined, { threads: 1 });
  for (const family of FAMILIES.filter(({ title }) => isWanted(title))) {
    const problems = await problemsIn(db, family);
    const { length } = family.functions;
    console.log(`${family.title}: ${length - problems.length} of ${length} right`);
    for (const problem of problems) console.log(`  ${problem}`);
    if (problems.length > 0) process.exitCode = 1;
  }
  await db.close();
}

const { values, positionals } = parseArgs({
  options: { examples: { type: 'boolean' } },
  allowPositionals: true,
});
if (values.examples) await runExamples(positionals);
else writePages();
