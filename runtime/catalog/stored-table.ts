/**
 * A table in the arena. Each write makes a new version, and a statement reads the version that it first saw.
 * Memory that a version gives up is freed once no statement is reading that version or an older one.
 */
import {
  arena,
  emptySummary,
  type ScanSource,
  type StoredColumn,
  tableSource,
} from '../../operators/index.ts';
import type { TableDefinition } from '../../planner/index.ts';

export interface Contents {
  readonly columns: readonly StoredColumn[];
  readonly segments: readonly number[];
}

interface Version extends Contents {
  readers: number;
  source?: ScanSource;
}

export class StoredTable {
  /** Oldest first. The last is current, and is empty once the table is dropped. */
  private readonly versions: Version[];

  constructor(
    readonly name: string,
    readonly definition: TableDefinition,
  ) {
    const columns = definition.columns.map(({ name, type }) => ({ name, type, summary: emptySummary() }));
    this.versions = [{ columns, segments: [], readers: 0 }];
  }

  get contents(): Contents {
    return this.current;
  }

  /** The source stays readable until `release` is called. */
  read(): { source: ScanSource; release: () => void } {
    const version = this.current;
    version.readers++;
    version.source ??= {
      ...tableSource(this.name, version.columns, version.segments),
      definition: this.definition,
    };
    return {
      source: version.source,
      release: () => {
        version.readers--;
        this.reclaim();
      },
    };
  }

  replace(contents: Contents): void {
    this.versions.push({ ...contents, readers: 0 });
    this.reclaim();
  }

  drop(): void {
    this.replace({ columns: [], segments: [] });
  }

  private get current(): Version {
    return this.versions[this.versions.length - 1];
  }

  private reclaim(): void {
    for (let index = this.versions.length - 2; index >= 0; index--) {
      if (this.versions[index].readers > 0) continue;
      const [gone] = this.versions.splice(index, 1);
      // A run belongs to consecutive versions, so only the neighbours can still need it.
      const needed = new Set(this.versions.slice(Math.max(0, index - 1), index + 1).flatMap(runsOf));
      for (const run of runsOf(gone)) if (!needed.has(run)) arena().free(run);
    }
  }
}

export function runsOf({ columns, segments }: Contents): number[] {
  return [...segments, ...columns.flatMap(({ summary }) => summary.dictionary?.address ?? [])];
}
