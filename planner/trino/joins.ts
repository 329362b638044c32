/** Joins that SQL has no word for go back to being subqueries. */
import { type Join, outputsOf } from '../plan/index.ts';
import { columnName, type Expressions } from './expressions.ts';
import { type Fragment, listed, type Selection, where } from './fragments.ts';
import { rowOf } from './types.ts';

export function joined(join: Join, [left, right]: readonly Fragment[], expressions: Expressions): Selection {
  const { type, conditions, mark } = join;
  const [kept, other] = type.startsWith('right') ? [right, left] : [left, right];
  const matches = (extra = ''): string =>
    `FROM ${other.name}${where(conditions, expressions) || ' WHERE true'}${extra}`;
  const all = outputsOf(join).map(columnName);
  switch (type) {
    case 'semi':
    case 'rightSemi':
    case 'anti':
    case 'rightAnti':
      return {
        ...kept,
        sql: `SELECT * FROM ${kept.name} WHERE ${/anti/i.test(type) ? 'NOT ' : ''}EXISTS (SELECT 1 ${matches()})`,
      };
    case 'mark': {
      const test = mark === undefined ? 'true' : expressions.sql(mark.test);
      const exists = (extra: string): string => `EXISTS (SELECT 1 ${matches(extra)})`;
      const value =
        test === 'true'
          ? exists('')
          : `if(${exists(` AND ${test}`)}, true, if(NOT ${exists(` AND ${test} IS NULL`)}, false))`;
      return { order: left.order, sql: `SELECT *, ${value} AS ${all.at(-1)} FROM ${left.name}` };
    }
    case 'single': {
      const [own, found] = join.inputs.map((input) => outputsOf(input).map(columnName));
      const items = [...own, ...found.map((name, at) => `found[${at + 1}] AS ${name}`)];
      const looked = `SELECT *, (SELECT ${rowOf([...found, '0'])} ${matches()}) AS found FROM ${left.name}`;
      return { order: left.order, sql: `SELECT ${listed(items, left)} FROM (${looked})` };
    }
    default: {
      const on = conditions.map((test) => expressions.joinCondition(test)).join(' AND ') || 'true';
      return {
        sql: `SELECT ${listed(all)} FROM ${left.name} ${type.toUpperCase()} JOIN ${right.name} ON ${on}`,
      };
    }
  }
}
