/** Selections of columns: `*` with its modifiers, and `COLUMNS(…)`. */
import { constant, type Expr, INTEGER, someExpr, substitute, VARCHAR } from '../plan/index.ts';
import type { Columns, Expression, Lambda, Name, Star } from '../sql/syntax.ts';
import { callFunction, fieldsOf } from './calls.ts';
import { invalid } from './context.ts';
import { asCondition, evaluate } from './conversion.ts';
import { bindConstant, bindExpression } from './expressions.ts';
import { stringLiteral } from './literals.ts';
import { lookUp, type NamedColumn, NO_NAMES, readable, Scope, unknownColumn } from './scope.ts';

export interface Selected {
  readonly name: string;
  readonly expr: Expr;
}

export interface Expanded {
  readonly name: string;
  readonly from: Columns;
}

/** Which column each `COLUMNS(…)` of one expression stands for at the moment. */
export interface Expansion {
  index: number;
  readonly selections: Map<Columns, readonly Selected[]>;
}

export function expandStar(scope: Scope, star: Star): Selected[] {
  const { at, exclude = [], replace = [], rename = [] } = star;
  const all = starColumns(scope, star);
  for (const { expr } of all)
    if (expr.kind === 'column') scope.context.scannedFrom.get(expr.id)?.noteStar?.();
  const matching = (name: Name): NamedColumn[] => {
    const [key, table] = name.parts.map((part) => part.toLowerCase()).toReversed();
    const owned = table === undefined ? undefined : scope.expand({ kind: 'star', at: name.at, table });
    const found = all.filter(
      (column) => column.key === key && (owned?.some(({ expr }) => expr === column.expr) ?? true),
    );
    if (found.length === 0)
      throw unknownColumn(
        new Scope(scope.surroundings, {
          tables: [{ name: '', key: table ?? '', columns: all }],
          columns: all,
        }),
        name,
      );
    return found;
  };
  const excluded = new Set(exclude.flatMap(matching));
  const replaced = new Map<NamedColumn, Expression>();
  for (const { name, expr } of replace) {
    for (const column of matching(name)) {
      if (replaced.has(column)) throw invalid(`"${column.name}" is replaced twice`, name.at);
      replaced.set(column, expr);
    }
  }
  const renamed = new Map(rename.flatMap(({ name, to }) => matching(name).map((column) => [column, to])));
  return all.flatMap((column) => {
    const replacement = replaced.get(column);
    if (excluded.has(column) && replacement !== undefined)
      throw invalid(`"${column.name}" is both excluded and replaced`, at);
    if (excluded.has(column)) return [];
    const expr = replacement === undefined ? readable(column, at) : bindExpression(scope, replacement);
    return { name: renamed.get(column) ?? column.name, expr };
  });
}

function starColumns(scope: Scope, star: Star): readonly NamedColumn[] {
  const { table, at } = star;
  const isTable = table === undefined || scope.names.tables.some(({ key }) => key === table.toLowerCase());
  const struct = isTable ? undefined : lookUp(scope, { kind: 'name', at, parts: [table] });
  if (struct?.type.kind !== 'struct') return scope.expand(star);
  return fieldsOf(scope.context, struct, at).map(({ name, expr }) => ({
    name,
    key: name.toLowerCase(),
    expr,
  }));
}

/** `* LIKE 'a%'` and its kin select columns by name. Undefined for any other expression. */
export function expandPattern(scope: Scope, syntax: Expression): Selected[] | undefined {
  const test = syntax.kind === 'not' ? syntax.operand : syntax;
  const isPattern =
    test.kind === 'operator'
      ? test.symbol.includes('~')
      : test.kind === 'call' && ['glob', 'regexp_full_match'].includes(test.name);
  if (!isPattern || !('args' in test) || test.args[0]?.kind !== 'star') return undefined;
  const { at } = syntax;
  // As in DuckDB, a regular expression need match only a part of the name.
  const partial = test.kind === 'call' && test.name !== 'glob' ? { name: 'regexp_matches' } : {};
  const onName = { ...test, ...partial, args: test.args.with(0, { kind: 'name', at, parts: ['name'] }) };
  const body = syntax.kind === 'not' ? { ...syntax, operand: onName } : onName;
  return passing(scope, expandStar(scope, test.args[0]), {
    kind: 'lambda',
    at,
    parameters: [{ text: 'name', at }],
    body,
  });
}

/** Binds once if there is no `COLUMNS(…)` inside, and otherwise once for each column. */
export function bindExpanding<Bound>(scope: Scope, bind: () => Bound): { column?: Expanded; bound: Bound }[] {
  const enclosing = scope.expansion;
  const expansion: Expansion = { index: 0, selections: new Map() };
  scope.expansion = expansion;
  const first = bind();
  const [selection] = expansion.selections;
  const results = selection?.[1].map(({ name }, index) => {
    expansion.index = index;
    return { column: { name, from: selection[0] }, bound: index === 0 ? first : bind() };
  });
  scope.expansion = enclosing;
  return results ?? [{ bound: first }];
}

export function bindColumns(scope: Scope, syntax: Columns): Expr {
  const { expansion } = scope;
  if (expansion === undefined || syntax.isSpread) throw invalid('COLUMNS cannot stand here', syntax.at);
  const selected = expansion.selections.get(syntax) ?? selectColumns(scope, syntax);
  const [first = selected] = expansion.selections.values();
  if (selected.length === 0) throw invalid('COLUMNS selects no column', syntax.at);
  if (selected.length !== first.length)
    throw invalid('Each COLUMNS of one expression must select as many columns', syntax.at);
  expansion.selections.set(syntax, selected);
  return selected[expansion.index].expr;
}

export function selectColumns(scope: Scope, { selector, at }: Columns): Selected[] {
  if (selector.kind === 'star') return expandStar(scope, selector);
  const byPattern = expandPattern(scope, selector);
  if (byPattern !== undefined) return byPattern;
  const all = expandStar(scope, { kind: 'star', at });
  if (selector.kind === 'lambda') return passing(scope, all, selector);
  const textOf = (expr: Expression): string =>
    String(bindConstant(scope.surroundings, expr, 'COLUMNS', VARCHAR).value as string);
  if (selector.kind !== 'list') {
    const pattern = stringLiteral(textOf(selector));
    return whoseNamePasses(
      scope,
      all,
      (name) => callFunction(scope.context, 'regexp_matches', [name, pattern], at),
      selector,
    );
  }
  const names = selector.items.map(textOf);
  const missing = names.find(
    (name) => !all.some((column) => column.name.toLowerCase() === name.toLowerCase()),
  );
  if (missing !== undefined) throw unknownColumn(scope, { kind: 'name', at, parts: [missing] });
  return all.filter((column) => names.some((name) => column.name.toLowerCase() === name.toLowerCase()));
}

function passing(scope: Scope, columns: readonly Selected[], lambda: Lambda): Selected[] {
  const { context } = scope;
  const parameter = context.ids.fresh(lambda.parameters[0].text, VARCHAR);
  const inside = new Scope({ context }, NO_NAMES, 'a test of names');
  inside.lambdaParameters = [parameter];
  const test = asCondition(context, bindExpression(inside, lambda.body), lambda.at);
  if (someExpr(test, (node) => node.kind === 'column' && node.id !== parameter.id))
    throw invalid('A test of names cannot hold a subquery', lambda.at);
  return whoseNamePasses(scope, columns, (name) => substitute(test, new Map([[parameter.id, name]])), lambda);
}

function whoseNamePasses(
  { context }: Scope,
  columns: readonly Selected[],
  test: (name: Expr) => Expr,
  { at }: Expression,
): Selected[] {
  const verdicts = evaluate(
    context,
    columns.map(({ name }) => test(constant(name, VARCHAR))),
    at,
  );
  return columns.filter((_, index) => verdicts[index].value === true);
}

/** In the alias of `COLUMNS('pattern')`, `\0` is the column's name, and `\1` what the first group matched. */
export function expandedAlias(scope: Scope, alias: string, { name, from }: Expanded): string {
  return alias.replaceAll(/\\(\d)/g, (_, group: string) => {
    if (group === '0') return name;
    const { context } = scope;
    const pattern = bindConstant(scope.surroundings, from.selector, 'COLUMNS', VARCHAR);
    const args = [constant(name, VARCHAR), pattern, constant(BigInt(group), INTEGER)];
    return evaluate(context, [callFunction(context, 'regexp_extract', args, from.at)], from.at)[0]
      .value as string;
  });
}
