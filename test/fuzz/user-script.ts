import { parse } from '../../planner/index.ts';
import { splitStatements } from '../../runtime/index.ts';
import type { Script } from './script.ts';

/** Nothing is known of where a user's query can fail, so its errors count as depending on the plan. */
export function readScript(text: string): Script {
  return [...splitStatements(text)].map(({ text: sql }) => ({
    sql: sql.trim().replace(/;$/, ''),
    isQuery: parse(sql)[0]?.kind === 'query',
    mayFail: true,
  }));
}
