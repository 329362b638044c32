/** Runs the examples of the function reference. */
import type { Database } from 'bobbin-sql';
import type { Family } from '../../operators/functions/definition.ts';
import type { Entry } from './pages.ts';

async function answerTo(db: Database, sql: string): Promise<string> {
  try {
    const { rows } = await db.query<{ text: string | null }>(
      `SELECT answer::VARCHAR AS text FROM (SELECT ${sql}) AS example(answer)`,
    );
    return rows.map(({ text }) => text ?? 'NULL').join(', ');
  } catch (error) {
    return `Error: ${error instanceof Error ? error.message : String(error)}`;
  }
}

async function problemWith(db: Database, { name, about, example }: Entry): Promise<string | undefined> {
  if (!about) return `${name} has no description`;
  if (example === undefined) return `${name} has no example`;
  const [sql, expected] = example;
  const answer = await answerTo(db, sql);
  return answer === expected ? undefined : `${sql} gives ${answer}, not ${expected}`;
}

/** One line for each function that is not described, or whose example is wrong. */
export async function problemsIn(db: Database, { functions }: Family): Promise<string[]> {
  const problems: string[] = [];
  for (const entry of functions) {
    const problem = await problemWith(db, entry);
    if (problem !== undefined) problems.push(problem);
  }
  return problems;
}
