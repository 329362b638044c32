/** Turns chunks into objects. It lays the keys and the columns out as `kernel.ts` wants them. */
import { quoteJson } from '../../../functions/json/parse.ts';
import { arena, type Chunk, type Workspace } from '../../../memory/index.ts';
import type { Work } from '../../../pipeline/step.ts';
import type { Encoder } from '../../write/format.ts';
import type { Piece } from '../../write/piece.ts';
import { COLUMN, COLUMN_BYTES, jsonOutputKernels } from './kernel.ts';

export interface JsonRows {
  /** Each vector is text. That of a member which is no string is JSON already. */
  readonly members: readonly { readonly key: string; readonly isString: boolean }[];
  readonly isArray: boolean;
}

export const BETWEEN_ELEMENTS = ',\n';

export class JsonEncoder implements Encoder<void> {
  private readonly table: number;
  /** All but the values' own text. */
  private readonly rowBytes: number;

  constructor(
    private readonly rows: JsonRows,
    workspace: Workspace,
  ) {
    const { members, isArray } = rows;
    const [opening, closing] = isArray ? ['\t{', `}${BETWEEN_ELEMENTS}`] : ['{', '}\n'];
    const keys = members.map(({ key }, index) => `${index === 0 ? opening : ','}${quoteJson(key)}:`);
    const leads = [...keys, closing].map((lead) => Buffer.from(lead));
    this.rowBytes = leads.reduce((sum, lead) => sum + lead.length + 'null'.length, 0);
    this.table = workspace.reserve(leads.length * COLUMN_BYTES);
    for (const [index, lead] of leads.entries()) {
      const address = workspace.reserve(lead.length);
      arena().slice(address, lead.length).set(lead);
      const entry = arena().slice(this.table + index * COLUMN_BYTES, COLUMN_BYTES);
      entry.writeUInt32LE(address, COLUMN.lead);
      entry.writeUInt32LE(lead.length, COLUMN.leadBytes);
      entry.writeUInt32LE(members.at(index)?.isString ? 1 : 0, COLUMN.isString);
    }
  }

  // oxlint-disable-next-line require-yield -- A chunk that is in cache takes well under a millisecond.
  *encode({ rows, vectors }: Chunk, piece: Piece): Work {
    const { view } = arena();
    const { measure, writeObjects } = jsonOutputKernels();
    let room = rows * this.rowBytes;
    for (const [index, { data, nulls }] of vectors.entries()) {
      const entry = this.table + index * COLUMN_BYTES;
      view.setUint32(entry + COLUMN.data, data, true);
      view.setUint32(entry + COLUMN.nulls, nulls, true);
      room += Number(measure(entry, rows));
    }
    const end = writeObjects(this.table, this.table + vectors.length * COLUMN_BYTES, rows, piece.room(room));
    // No piece knows whether it is the last, so the comma after it is the file's business.
    piece.endAt(this.rows.isArray ? end - BETWEEN_ELEMENTS.length : end);
  }
}
