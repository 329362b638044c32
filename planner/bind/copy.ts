/** COPY. The planner knows no format, so it hands the options on as constants. */
import { required } from '../errors.ts';
import { asOutputs, project } from '../plan/index.ts';
import type { CopyFrom, CopyTo } from '../sql/commands.ts';
import { notSupported } from '../sql/errors.ts';
import { callFunction } from './calls.ts';
import { writeOfListed } from './changes/insert.ts';
import { subjectOf } from './changes/rows.ts';
import { type Context, invalid, locating } from './context.ts';
import { assigned } from './decorrelate/index.ts';
import { bindConstant } from './expressions.ts';
import { distinctNames, scanOf } from './from.ts';
import { bindQuery } from './query.ts';
import type { Export, Parameter, Write } from './statement.ts';
import { bindTableArgument } from './table-functions.ts';
import { columnPositions } from './targets.ts';

export function bindCopyTo(context: Context, statement: CopyTo): Export {
  const { plan, outputs } = bindQuery({ context }, statement.query);
  const names = distinctNames(outputs.map(({ name }) => name));
  return {
    kind: 'export',
    query: { plan, outputs: outputs.map(({ column }, index) => ({ name: names[index], column })) },
    ...bindFile(context, statement),
    call: (name, args) => callFunction(context, name, args, statement.at),
  };
}

/** An INSERT of what a scan of the file gives. */
export function bindCopyFrom(context: Context, statement: CopyFrom): Write {
  const { columnNames, at } = statement;
  const insert = { ...statement, kind: 'insert', commonTables: [], byName: false } as const;
  const subject = subjectOf(context, insert, 'copy into');
  const { columns } = subject.definition;
  const listed =
    columnNames.length === 0 ? [...columns.keys()] : columnPositions(subject.name, columns, columnNames);
  const wanted = listed.map((position) => columns[position]);
  const { path, options } = bindFile(context, statement);
  const { table, origins } = locating(at, () =>
    required(context.catalog.load?.(path, options, wanted), 'loading'),
  );
  const { plan, columns: scanned } = scanOf(context, table);
  const assignments = origins.map((origin) => {
    const { name, expr, unsupportedType } = scanned[origin];
    if (unsupportedType !== undefined)
      throw notSupported(`The type ${unsupportedType} of column "${name}"`, at);
    return { column: context.ids.fresh(name, expr.type), expr };
  });
  const source = { plan: project(plan, assignments), outputs: asOutputs(assigned(assignments)) };
  return writeOfListed(subject, insert, source, listed);
}

export function bindFile(
  context: Context,
  statement: Pick<CopyTo, 'path' | 'options'>,
  taker = 'COPY',
  place = 'file',
): Pick<Export, 'path' | 'options'> {
  const { value: path } = bindConstant({ context }, statement.path, `the path of ${taker}`);
  if (typeof path !== 'string' || path === '' || path.includes('\0'))
    throw invalid(`${taker} needs the path of a ${place}`, statement.path.at);
  const options = new Map<string, Parameter>();
  for (const { name, value } of statement.options) {
    const key = name.text.toLowerCase();
    if (options.has(key)) throw invalid(`"${name.text}" is given twice`, name.at);
    options.set(key, bindTableArgument({ context }, value));
  }
  return { path, options };
}
