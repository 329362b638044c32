/** A checksum shows only that a manifest is as its writer left it, and any program may be that writer. */
import { findZone } from '../../operators/index.ts';
import type { MaterializedView, View } from '../../planner/index.ts';
import { isRecord } from '../js-values/index.ts';
import { isOwnPath } from './layout.ts';
import type { ListedFile, ListedTable, Manifest } from './manifest.ts';

/** Gives the way to the first part that is wrong, such as `.tables[0].sql`, or undefined if none is. */
type Check = (value: unknown) => string | undefined;
type Fields<Shape> = Record<keyof Shape, Check>;

function holding(test: (value: unknown) => boolean): Check {
  return (value) => (test(value) ? undefined : '');
}

function text(test: (value: string) => boolean = (value) => value !== ''): Check {
  return holding((value) => typeof value === 'string' && test(value));
}

function countFrom(least: number): Check {
  return holding((value) => Number.isSafeInteger(value) && Number(value) >= least);
}

function oneOf(...values: readonly unknown[]): Check {
  return holding((value) => values.includes(value));
}

function optional(check: Check): Check {
  return (value) => (value === undefined ? undefined : check(value));
}

function listOf(check: Check): Check {
  return (value) => {
    if (!Array.isArray(value)) return '';
    const at = value.findIndex((item) => check(item) !== undefined);
    return at < 0 ? undefined : `[${at}]${check(value[at])}`;
  };
}

/** A stray field is wrong too, since an import would store it. */
function recordOf<Shape>(fields: Fields<Shape>): Check {
  return (value) => {
    if (!isRecord(value)) return '';
    for (const [name, check] of Object.entries<Check>(fields)) {
      const flaw = check(value[name]);
      if (flaw !== undefined) return `.${name}${flaw}`;
    }
    const stray = Object.keys(value).find((name) => !Object.hasOwn(fields, name));
    return stray === undefined ? undefined : `.${stray}`;
  };
}

const FLAG = oneOf(true, false);
const VIEW: Fields<View> = { sql: text(), columnNames: listOf(text()) };
const SCHEDULE = recordOf({ kind: oneOf('schedule'), everyMs: countFrom(1) });
const OTHER_TRIGGER = recordOf({ kind: oneOf('manual', 'commit') });

const MATERIALIZED_VIEW = recordOf<MaterializedView>({
  ...VIEW,
  isDeferred: FLAG,
  request: recordOf<MaterializedView['request']>({
    method: oneOf('auto', 'incremental', 'partitions', 'complete'),
    mayFallBack: FLAG,
  }),
  trigger: (value) => (isRecord(value) && value.kind === 'schedule' ? SCHEDULE : OTHER_TRIGGER)(value),
  partitionBy: optional(text()),
  minMaxRepair: FLAG,
  settings: recordOf<MaterializedView['settings']>({
    integerDivision: FLAG,
    defaultNullOrder: oneOf('nulls_first', 'nulls_last'),
    timeZone: text((name) => findZone(name) !== undefined),
  }),
});

const FILE = recordOf<ListedFile>({
  path: text(isOwnPath),
  rows: countFrom(0),
  bytes: countFrom(0),
  sha256: text((hash) => /^[0-9a-f]{64}$/.test(hash)),
});

const TABLE = recordOf<ListedTable>({
  sql: text(),
  files: listOf(FILE),
  materialized: optional(
    recordOf<NonNullable<ListedTable['materialized']>>({
      view: MATERIALIZED_VIEW,
      isIncremental: FLAG,
      reads: listOf(text((key) => key === key.toLowerCase())),
    }),
  ),
});

export const flawInManifest: Check = recordOf<Manifest>({
  tables: listOf(TABLE),
  views: listOf(recordOf<Manifest['views'][number]>({ ...VIEW, name: text() })),
});
