/** PIVOT is a SELECT with a filtered aggregate for each cell. UNPIVOT unnests a list of the chosen columns. */
import {
  asOutputs,
  castTo,
  columnsIn,
  constant,
  type Expr,
  filter,
  expressionsOf,
  isNull,
  isVolatile,
  type Plan,
  not,
  project,
  type Query,
  VARCHAR,
} from '../plan/index.ts';
import { errorAt, notSupported } from '../sql/errors.ts';
import { printExpression } from '../sql/print.ts';
import { queryOf } from '../sql/query.ts';
import type {
  Expression,
  Pivot,
  PivotAxis,
  Position,
  Query as QuerySyntax,
  Select,
  SelectItem,
  Unpivot,
} from '../sql/syntax.ts';
import { callFunction } from './calls.ts';
import { invalid, MAX_COLUMNS } from './context.ts';
import { convert, evaluate, isConstant, unify } from './conversion.ts';
import { assign, assigned, freeColumns } from './decorrelate/index.ts';
import { bindExpression } from './expressions.ts';
import { bindFrom } from './from.ts';
import { bindQuery } from './query.ts';
import { NO_NAMES, readable, Scope, type Surroundings } from './scope.ts';
import { bindSelect } from './select.ts';
import { bindExpanding, expandStar, type Selected } from './stars.ts';
import { columnsRead } from './subqueries.ts';

/** One value, or one combination of values, of the pivoted columns. */
interface Heading {
  readonly name: string;
  readonly tests: readonly Expression[];
}

export function bindPivot(surroundings: Surroundings, pivot: Pivot): Query {
  const { source, axes, at } = pivot;
  const using: readonly SelectItem[] =
    pivot.using.length > 0 ? pivot.using : [{ expr: { kind: 'call', at, name: 'count', args: [] } }];
  const groupBy = (pivot.groupBy?.map(({ text }) => text) ?? unusedColumns(surroundings, pivot, using)).map(
    (name) => nameOf(name, at),
  );
  const perAxis = axes.map((axis) => headingsOf(surroundings, pivot, axis));
  if (perAxis.reduce((count, { length }) => count * length, using.length) > MAX_COLUMNS) {
    throw errorAt('LIMIT_EXCEEDED', `The PIVOT would have more than ${MAX_COLUMNS} columns`, at);
  }
  const headings = perAxis.reduce<Heading[][]>(
    (earlier, axis) => earlier.flatMap((path) => axis.map((heading) => [...path, heading])),
    [[]],
  );
  const cells = headings.flatMap((path) =>
    using.map(({ expr, alias }): SelectItem => {
      const suffix = alias ?? (using.length > 1 || path.length === 0 ? printExpression(expr) : []);
      const filter: Expression = { kind: 'and', at, args: path.flatMap(({ tests }) => tests) };
      return {
        expr: path.length === 0 ? expr : { kind: 'cell', at, expr, filter },
        alias: path
          .map(({ name }) => name)
          .concat(suffix)
          .join('_'),
      };
    }),
  );
  const items = [...groupBy.map((expr) => ({ expr })), ...cells];
  return bindSelect(surroundings, { kind: 'select', at, distinct: false, items, from: source, groupBy }, []);
}

function nameOf(text: string, at: Position): Expression {
  return { kind: 'name', at, parts: [text] };
}

/** Those that the PIVOT does not mention make its rows. */
function unusedColumns(
  surroundings: Surroundings,
  { source, axes }: Pivot,
  using: readonly SelectItem[],
): string[] {
  const scope = new Scope(surroundings, bindFrom(surroundings, source));
  const mentioned = [...axes.flatMap(({ exprs }) => exprs), ...using.map(({ expr }) => expr)];
  const exprs = mentioned.flatMap((expr) =>
    bindExpanding(scope, () => bindExpression(scope, expr)).map(({ bound }) => bound),
  );
  const aggregated = [...scope.aggregates.values()].flatMap(({ args, filter }) =>
    filter ? [...args, filter] : args,
  );
  const used = columnsRead(scope, [...exprs, ...aggregated]);
  return scope.names.columns
    .filter(({ expr }) => ![...columnsIn([expr])].some((id) => used.has(id)))
    .map(({ name }) => name);
}

function headingsOf(
  surroundings: Surroundings,
  { source, at }: Pivot,
  { exprs, entries, query }: PivotAxis,
): Heading[] {
  const { context } = surroundings;
  const matching = (left: Expression, right: Expression): Expression => ({
    kind: 'compare',
    at,
    op: 'is',
    left,
    right,
  });
  if (entries === undefined) {
    const own: Select = {
      kind: 'select',
      at,
      distinct: true,
      items: exprs.map((expr) => ({ expr })),
      from: source,
    };
    const where: Expression = {
      kind: 'and',
      at,
      args: exprs.map((operand) => ({ kind: 'isNull', at, operand, negated: true })),
    };
    return textsOf(surroundings, query ?? queryOf({ ...own, where }), exprs.length, query === undefined).map(
      (texts) => ({
        name: texts.map((text) => text ?? 'NULL').join('_'),
        tests: texts.map((value, index) =>
          matching(exprs[index], value === null ? { kind: 'null', at } : { kind: 'string', at, value }),
        ),
      }),
    );
  }
  const scope = new Scope(surroundings, NO_NAMES, 'the values of a PIVOT');
  return entries.map((entry) => {
    if (entry.exprs.length !== exprs.length)
      throw invalid('Each entry must have a value for each pivoted column', entry.exprs[0].at);
    // A bare word stands for itself.
    const values = entry.exprs.map(
      (expr): Expression =>
        expr.kind === 'name' ? { kind: 'string', at, value: expr.parts.join('.') } : expr,
    );
    const bound = values.map((value) => convert(context, bindExpression(scope, value), VARCHAR, at));
    if (!bound.every(isConstant)) throw invalid('The values of a PIVOT must be constants', at);
    const name =
      entry.alias ??
      evaluate(context, bound, at)
        .map(({ value }) => (typeof value === 'string' ? value : 'NULL'))
        .join('_');
    return { name, tests: values.map((value, index) => matching(exprs[index], value)) };
  });
}

/** Runs the query. As in DuckDB, values that were found in the data are ordered as text. */
function textsOf(
  surroundings: Surroundings,
  syntax: QuerySyntax,
  width: number,
  sorts: boolean,
): (string | null)[][] {
  const { ids, catalog } = surroundings.context;
  const { plan, outputs } = bindQuery(surroundings, syntax);
  // The columns would come from one draw, and the cells from another.
  if (sorts && drawsAtRandom(plan)) {
    throw notSupported(
      'A PIVOT without IN over a volatile input',
      syntax.at,
      'Store it with CREATE TABLE … AS first.',
    );
  }
  if (freeColumns(plan).size > 0)
    throw notSupported('A PIVOT whose values depend on an outer row', syntax.at);
  if (outputs.length !== width)
    throw invalid('The subquery must have a column for each pivoted column', syntax.at);
  const texts = outputs.map(({ column }) => assign(ids, castTo(column, VARCHAR)));
  const keys = assigned(texts).map((column) => ({ column, descending: false, nullsFirst: false }));
  const rows = sorts
    ? ({ kind: 'sort', inputs: [project(plan, texts)], keys } as const)
    : project(plan, texts);
  const answer = catalog.answer({
    plan: { kind: 'limit', inputs: [rows], count: MAX_COLUMNS + 1, offset: 0 },
    outputs: asOutputs(assigned(texts)),
  });
  return answer.map((row) => row.map((value) => (typeof value === 'string' ? value : null)));
}

function drawsAtRandom(plan: Plan): boolean {
  const recipe = plan.kind === 'scan' ? plan.table.recipe : undefined;
  const stored =
    recipe?.kind === 'once'
      ? [recipe.query]
      : recipe?.kind === 'recursive'
        ? [recipe.start, recipe.step]
        : [];
  return (
    expressionsOf(plan).some(isVolatile) ||
    [...plan.inputs, ...stored.map((query) => query.plan)].some(drawsAtRandom)
  );
}

export function bindUnpivot(surroundings: Surroundings, unpivot: Unpivot): Query {
  const { context } = surroundings;
  const { name, values, at } = unpivot;
  const source = bindFrom(surroundings, unpivot.source);
  const scope = new Scope(surroundings, source, 'UNPIVOT');
  const entries = unpivotEntries(scope, unpivot);
  if (scope.deferred.size > 0) throw notSupported('A subquery among the columns of an UNPIVOT', at);
  const used = columnsIn(entries.flatMap(({ exprs }) => exprs));
  const others = source.columns.filter(({ expr }) => ![...columnsIn([expr])].some((id) => used.has(id)));

  const columns = [
    entries.map((entry) => constant(entry.name, VARCHAR)),
    ...values.map((_, index) => entries.map(({ exprs }) => exprs[index])),
  ];
  const lists = columns.map((elements) => {
    const expr = callFunction(context, 'list_value', unify(context, elements, 'UNPIVOT', at), at);
    return { column: context.ids.fresh('value', expr.args[0].type), expr };
  });
  const present = unpivot.keepsNulls ? [] : lists.slice(1).map(({ column }) => not(isNull(column)));
  const assignments = [...others.map((column) => readable(column, at)), ...assigned(lists)].map((expr) =>
    assign(context.ids, expr),
  );
  const names = [...others.map((column) => column.name), name.text, ...values.map(({ text }) => text)];
  return {
    plan: project(filter({ kind: 'unnest', inputs: [source.plan], lists }, present), assignments),
    outputs: assignments.map(({ column }, index) => ({ name: names[index], column })),
  };
}

function unpivotEntries(scope: Scope, { entries, values }: Unpivot): { name: string; exprs: Expr[] }[] {
  const selected = (written: Expression): Selected[] => {
    if (written.kind === 'star') return expandStar(scope, written);
    // A quoted name is a column too.
    const syntax = written.kind === 'string' ? nameOf(written.value, written.at) : written;
    return bindExpanding(scope, () => bindExpression(scope, syntax)).map(({ column: expanded, bound }) => {
      const read = columnsIn([bound]);
      const column = scope.names.columns.find(({ expr }) => expr.kind === 'column' && read.has(expr.id));
      return { name: expanded?.name ?? column?.name ?? printExpression(syntax), expr: bound };
    });
  };
  return entries.flatMap(({ exprs, alias }) => {
    if (exprs.length !== values.length)
      throw invalid('Each entry must have a column for each value', exprs[0].at);
    const parts = exprs.map(selected);
    return (parts.length === 1 ? parts[0].map((part) => [part]) : [parts.flat()]).map((row) => ({
      name: alias ?? row.map(({ name }) => name).join('_'),
      exprs: row.map(({ expr }) => expr),
    }));
  });
}
