import { didYouMean, type OnExisting, SqlError, type View } from '../../planner/index.ts';
import type { StoredTable } from './stored-table.ts';

export type Entry =
  | { readonly kind: 'table'; readonly name: string; readonly table: StoredTable }
  | { readonly kind: 'view'; readonly name: string; readonly view: View };

/** A database's tables and views, by name, ignoring case. */
export class Schema {
  private readonly entries = new Map<string, Entry>();

  find(name: string): Entry | undefined {
    return this.entries.get(name.toLowerCase());
  }

  names(): string[] {
    return [...this.entries.values()].map(({ name }) => name);
  }

  /** False if the name is taken and the statement says to leave it so. */
  mayCreate(kind: Entry['kind'], name: string, onExisting: OnExisting): boolean {
    const existing = this.find(name);
    if (existing === undefined || (onExisting === 'replace' && existing.kind === kind)) return true;
    if (onExisting === 'skip') return false;
    throw new SqlError('QUERY_VALIDATION', `A ${existing.kind} named "${existing.name}" already exists`, {
      hint: existing.kind === kind ? `Use CREATE OR REPLACE ${kind.toUpperCase()} to replace it.` : undefined,
    });
  }

  put(entry: Entry): void {
    this.remove(entry.name);
    this.entries.set(entry.name.toLowerCase(), entry);
  }

  drop(kind: Entry['kind'], name: string, ifExists: boolean): void {
    const existing = this.find(name);
    if (existing === undefined && !ifExists) {
      throw new SqlError('QUERY_VALIDATION', `Unknown ${kind} "${name}"`, {
        hint: didYouMean(name, this.names()),
      });
    }
    if (existing !== undefined && existing.kind !== kind) {
      throw new SqlError('QUERY_VALIDATION', `"${existing.name}" is a ${existing.kind}, not a ${kind}`, {
        hint: `Use DROP ${existing.kind.toUpperCase()}.`,
      });
    }
    this.remove(name);
  }

  private remove(name: string): void {
    const existing = this.find(name);
    if (existing?.kind === 'table') existing.table.drop();
    this.entries.delete(name.toLowerCase());
  }
}
