/** Functions that Bobbin gets in JavaScript, and the oracle as macros of the same meaning. */
import type { Database } from '../../runtime/index.ts';
import type { Templates } from './generate/templates.ts';

export const USER_CALLS: Templates = {
  int: ['user_halved($int)', 'user_length($text)'],
  text: ['user_either($text, $text)'],
  bool: ['user_is_less($int, $int)'],
};

export const USER_MACROS = `
  CREATE MACRO user_halved(n) AS (n::BIGINT // 2)::INTEGER;
  CREATE MACRO user_length(s) AS strlen(s)::INTEGER;
  CREATE MACRO user_either(a, b) AS coalesce(a, b)::VARCHAR;
  CREATE MACRO user_is_less(a, b) AS a::BIGINT < b::BIGINT`;

export function withUserFunctions(db: Database): Database {
  return db
    .function('user_halved', { args: ['HUGEINT'], returns: 'INTEGER' }, (n) => Math.trunc(n / 2))
    .function('user_length', { args: ['VARCHAR'], returns: 'INTEGER' }, (text) => Buffer.byteLength(text))
    .function('user_either', { args: ['TEXT', 'TEXT'], returns: 'TEXT', acceptsNull: true }, (a, b) => a ?? b)
    .function('user_is_less', { args: ['HUGEINT', 'HUGEINT'], returns: 'BOOLEAN' }, (a, b) => a < b);
}
