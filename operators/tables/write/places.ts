/** Numbers the places of an instance's rows as it meets them. It groups by bucket and partition, as GROUP BY does. */
import { type ColumnRef, type Datum, type Place, SqlError } from '../../../planner/index.ts';
import { arena, POINTER_BYTES, readDatum, widthOf } from '../../memory/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { Context, Loop } from '../../pipeline/context.ts';
import type { Flow } from '../../pipeline/flow.ts';
import { type Field, RowLayout } from '../../pipeline/row-layout.ts';
import { RowStore } from '../../pipeline/row-store.ts';
import type { Batch, Work } from '../../pipeline/step.ts';
import { compileFindGroups, type FindGroupsSpec } from '../../relational/aggregate/find-groups.ts';
import { GroupIndex } from '../../relational/aggregate/group-index.ts';
import { writeKernels } from './kernels.ts';

/** Each place takes a segment, and on disk a file. So many come of partitioning by the wrong column. */
const MAX_PLACES = 250_000;
/** Either index starts as one page. */
const MAX_DIRECT_SLOTS = 16384;
const FIRST_SLOTS = 8192;
/** A group's row begins with its number. */
const NUMBER_BYTES = 4;

export interface PlacesSpec {
  readonly find: FindGroupsSpec;
  readonly rowBytes: number;
  /** The array of the state that gets each row's group. */
  readonly groups: number;
  readonly hasBucket: boolean;
  readonly keys: readonly (Field & { readonly isText: boolean })[];
}

/** The bucket, if there is one, is the first of the keys. */
export function compilePlaces(
  c: StageCompiler,
  flow: Flow,
  keys: readonly ColumnRef[],
  hasBucket: boolean,
): PlacesSpec {
  const layout = new RowLayout(NUMBER_BYTES);
  const groups = c.array(POINTER_BYTES);
  const { spec, keyFields } = compileFindGroups(c, flow, {
    groups: keys.map((column) => ({ column, expr: column })),
    layout,
    into: groups,
    maxDirectSlots: MAX_DIRECT_SLOTS,
  });
  return {
    find: spec,
    rowBytes: layout.bytes,
    groups,
    hasBucket,
    keys: keyFields.map((field, index) => ({ ...field, isText: keys[index].type.kind === 'varchar' })),
  };
}

export class Places {
  /** By number. */
  readonly all: Place[] = [];
  private readonly store: RowStore;
  private readonly find: Loop;
  private readonly index: GroupIndex;

  constructor(
    private readonly spec: PlacesSpec,
    private readonly context: Context,
  ) {
    this.store = new RowStore(context.around.workspace, spec.rowBytes);
    this.find = context.loop(spec.find.loop);
    this.index = new GroupIndex(spec.find, context);
  }

  /** Gives the address of a 32-bit number for each row of the batch. */
  *numbersOf({ selection, count }: Batch): Work<number> {
    const { spec, store, index } = this;
    if (store.rows + count > index.room) yield* index.grow(Math.max(FIRST_SLOTS, 2 * index.slots));
    const first = store.reserve(count);
    const added = this.find(selection, count, first, store.heap);
    store.commit(added);
    if (store.rows > MAX_PLACES) throw tooManyPlaces();
    for (let row = first; row < first + added * spec.rowBytes; row += spec.rowBytes) {
      arena().words[row >>> 2] = this.all.length;
      this.all.push(this.placeAt(row));
    }
    const numbers = this.context.state + spec.groups;
    writeKernels().numberPlaces(numbers, count);
    return numbers;
  }

  private placeAt(row: number): Place {
    const keys = this.spec.keys.map(({ shape, offset, isText }): Datum => {
      const [data, width] = [row + offset, widthOf(shape)];
      const dictionary = shape.kind === 'coded' ? shape.dictionary.address : undefined;
      const kind = (shape.kind === 'text' || shape.kind === 'coded') && !isText ? 'bytes' : shape.kind;
      const datum = readDatum(kind, { data, width, nulls: shape.nullable ? data + width : 0, dictionary }, 0);
      // -0 and 0 are one partition, whichever comes first.
      return datum === 0 ? 0 : datum;
    });
    return { bucket: this.spec.hasBucket ? Number(keys.shift()) : 0, partition: keys };
  }
}

function tooManyPlaces(): SqlError {
  return new SqlError(
    'LIMIT_EXCEEDED',
    `One statement cannot write to more than ${MAX_PLACES} combinations of partition and bucket`,
    { hint: "Partition by something coarser, such as date_trunc('month', ts), or use fewer buckets." },
  );
}
