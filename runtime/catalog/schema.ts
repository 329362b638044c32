import { didYouMean, type ObjectKind, type OnExisting, SqlError } from '../../planner/index.ts';
import { isViewTable, type ViewTable } from '../storage/materialized.ts';
import type { Relation, TableState, Version, ViewState } from '../storage/model.ts';
import { temporaryIn } from '../storage/relations.ts';

/** No name has this character, so no relation of the database has the key of a temporary one. */
const SEPARATOR = '\0';

export type Naming = Pick<Relation, 'name' | 'isTemporary' | 'isShared'>;

interface Kinds {
  table: TableState;
  view: ViewState;
  'materialized view': ViewTable;
}

function kindOf(relation: Relation): ObjectKind {
  return isViewTable(relation) ? 'materialized view' : relation.kind;
}

/** The tables and views of one version, as one session names them: ignoring case, and its temporary ones first. */
export class Schema {
  constructor(
    readonly version: Version,
    /** No session has the id 0, which so sees only what lasts. */
    private readonly session = 0,
  ) {}

  keyOf({ name, isTemporary, isShared }: Naming): string {
    const owner = isShared ? 'all' : this.session;
    return `${isTemporary ? SEPARATOR + owner + SEPARATOR : ''}${name.toLowerCase()}`;
  }

  find(name: string): Relation | undefined {
    return this.at({ name, isTemporary: true }) ?? this.common(name);
  }

  /** In the order of their names. */
  relations(): Relation[] {
    return this.version.relations
      .values()
      .filter((relation) => this.find(relation.name) === relation)
      .sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1));
  }

  /** The temporary ones that end with the session. */
  ownKeys(): string[] {
    const prefix = this.keyOf({ name: '', isTemporary: true });
    return Array.from(temporaryIn(this.version.relations), ([key]) => key).filter((key) =>
      key.startsWith(prefix),
    );
  }

  names(): string[] {
    return this.relations().map(({ name }) => name);
  }

  /** False if the name is taken and the statement says to leave it so. */
  mayCreate(relation: Naming & { kind: ObjectKind }, onExisting: OnExisting): boolean {
    const { kind, name } = relation;
    if (name.includes(SEPARATOR))
      throw new SqlError('QUERY_VALIDATION', 'A name cannot hold the character U+0000');
    // Only a session's own relation may hide another, and then only from that session.
    const existing = relation.isTemporary && !relation.isShared ? this.at(relation) : this.common(name);
    if (existing === undefined) return true;
    const isReplaceable = kindOf(existing) === kind && existing.isTemporary === relation.isTemporary;
    if (onExisting === 'replace' && isReplaceable) return true;
    if (onExisting === 'skip') return false;
    throw new SqlError('QUERY_VALIDATION', `A ${kindOf(existing)} named "${existing.name}" already exists`, {
      hint: isReplaceable ? `Use CREATE OR REPLACE ${kind.toUpperCase()} to replace it.` : undefined,
    });
  }

  expect<Kind extends ObjectKind>(kind: Kind, name: string): Kinds[Kind] {
    const found = this.find(name);
    if (found === undefined)
      throw new SqlError('QUERY_VALIDATION', `Unknown ${kind} "${name}"`, {
        hint: didYouMean(name, this.names()),
      });
    if (kindOf(found) === kind) return found as Kinds[Kind];
    throw new SqlError('QUERY_VALIDATION', `"${found.name}" is a ${kindOf(found)}, not a ${kind}`, {
      hint: `To drop it, use DROP ${kindOf(found).toUpperCase()}.`,
    });
  }

  private common(name: string): Relation | undefined {
    const lasting = this.at({ name, isTemporary: false });
    return this.session === 0 ? lasting : (lasting ?? this.at({ name, isTemporary: true, isShared: true }));
  }

  private at(relation: Naming): Relation | undefined {
    const found = this.version.relations.get(this.keyOf(relation));
    return found?.isTemporary === relation.isTemporary ? found : undefined;
  }
}
