/** COPY … TO: runs a query whose last stage writes staged files, and publishes them once it has succeeded. */
import { type Copied, type FileTarget, Framing, prepareOutput } from '../../operators/index.ts';
import {
  asOutputs,
  type ColumnRef,
  didYouMean,
  type Export,
  isNested,
  project,
  type Query,
  SqlError,
  substitute,
  typeName,
} from '../../planner/index.ts';
import { extensionOf } from '../catalog/file-formats.ts';
import type { Remainder, Runner } from '../statements/runner.ts';
import { fileError } from '../storage/disk/errors.ts';
import { type Destination, openDestination, type StagedFile } from './destination.ts';
import { folderRule, nameFiles } from './file-names.ts';
import { type CopyOptions, copyOptions } from './options.ts';

interface CopyPlan {
  readonly options: CopyOptions;
  readonly query: Query;
  readonly keys: readonly ColumnRef[];
  readonly target: Omit<FileTarget, 'prefix'>;
}

export async function copyTo(runner: Runner, statement: Export): Promise<Remainder> {
  const plan = planCopy(runner, statement);
  let destination: Destination | undefined;
  try {
    destination = await openDestination(
      runner,
      statement.path,
      plan.options.isFolder ? folderRule(plan.options) : undefined,
    );
    const { rowCount, files } = await (plan.options.isFolder ? stageFolder : stageFile)(
      runner,
      plan,
      destination,
    );
    await destination.publish(files);
    return { rowCount };
  } catch (error) {
    throw fileError(`Cannot write ${statement.path}`, error);
  } finally {
    await destination?.close();
  }
}

function planCopy({ ids }: Runner, statement: Export): CopyPlan {
  const options = copyOptions(statement);
  const { format, variant, compression, others } = options;
  const { plan, outputs } = statement.query;
  const all = outputs.map(({ name, column }) => ids.fresh(name, column.type));
  const keys = partitionKeys(all, options.partitionBy);
  const columns = options.writesPartitionColumns ? all : all.filter((column) => !keys.includes(column));
  if (columns.length === 0)
    throw new SqlError('QUERY_VALIDATION', 'PARTITION_BY leaves no column for the files', {
      hint: 'Add WRITE_PARTITION_COLUMNS.',
    });
  const {
    inputs = columns,
    groupRows,
    details,
  } = format.plan({
    columns,
    options: others,
    variant,
    extension: extensionOf(statement.path),
    call: statement.call,
  });
  const origins = new Map(all.map(({ id }, at) => [id, outputs[at].column]));
  const assignments = [...inputs, ...keys].map((expr) => ({
    column: ids.fresh(expr.kind === 'column' ? expr.name : 'written', expr.type),
    expr: substitute(expr, origins),
  }));
  return {
    options,
    keys,
    query: { plan: project(plan, assignments), outputs: asOutputs(assignments.map(({ column }) => column)) },
    target: {
      format: format.names[0],
      details,
      groupRows,
      compression,
      shownAs: statement.path,
      partitionKeys: keys.length,
    },
  };
}

function partitionKeys(columns: readonly ColumnRef[], names: readonly string[]): ColumnRef[] {
  const invalid = (problem: string, hint?: string): SqlError =>
    new SqlError('QUERY_VALIDATION', `PARTITION_BY ${problem}`, { hint });
  const keys = names.map((wanted) => {
    const key = columns.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
    if (key === undefined)
      throw invalid(
        `names "${wanted}", which is no column`,
        didYouMean(
          wanted,
          columns.map(({ name }) => name),
        ),
      );
    if (isNested(key.type)) throw invalid(`takes no list, struct or map, such as ${typeName(key.type)}`);
    return key;
  });
  if (new Set(keys).size < keys.length) throw invalid('names a column twice');
  return keys;
}

interface Staged {
  readonly rowCount: number;
  readonly files: readonly StagedFile[];
}

/** An attempt that follows a lost one writes over it: no thread of that one is left by then. */
async function stageFile(runner: Runner, plan: CopyPlan, destination: Destination): Promise<Staged> {
  const target = { ...plan.target, prefix: destination.staging };
  await prepareOutput(target);
  const framing = new Framing(target);
  const path = `${destination.staging}shared`;
  const headBytes = framing.write(path, 0, framing.head);
  destination.anticipate?.(path);
  const { rowCount, copied } = await run(runner, plan.query, { ...target, shared: { path, headBytes } });
  const pieces = copied.flatMap((instance) => instance.pieces).sort((a, b) => a.sequence - b.sequence);
  framing.end(path, Math.max(headBytes, ...copied.map(({ end }) => end)), pieces);
  return { rowCount, files: [{ path, name: '' }] };
}

async function stageFolder(runner: Runner, plan: CopyPlan, destination: Destination): Promise<Staged> {
  const target = { ...plan.target, prefix: destination.staging };
  const { rowCount, copied } = await run(runner, plan.query, target);
  const files = copied.flatMap((instance) => instance.files);
  // Without partitions there is always a file, from which a reader learns the columns.
  if (files.length === 0 && plan.keys.length === 0) {
    await prepareOutput(target);
    const [framing, path] = [new Framing(target), `${destination.staging}empty`];
    framing.end(path, framing.write(path, 0, framing.head), []);
    files.push({ path, partition: [] });
  }
  return { rowCount, files: nameFiles(files, plan.keys, plan.options, runner.settings.timeZone) };
}

async function run(
  runner: Runner,
  query: Query,
  target: FileTarget,
): Promise<{ rowCount: number; copied: Copied[] }> {
  const { outcome } = await runner.complete(await runner.prepareInSlices(query, target, 'main'), {}, 'main');
  const copied = outcome.actors
    .toSorted((a, b) => a.instance - b.instance)
    .flatMap((actor) => actor.copied ?? []);
  return { rowCount: copied.reduce((sum, { rows }) => sum + rows, 0), copied };
}
