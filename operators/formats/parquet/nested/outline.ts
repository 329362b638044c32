/** Lays one file's nodes out in the order of the scan's type, which may be wider and have more fields. */
import { elementOf, internalError, NULL, type SqlType } from '../../../../planner/index.ts';
import { matchingField } from '../../files/unified-types.ts';
import type { Leaf, ListNode, Node, StructNode } from '../description.ts';
import { INTERVAL_PARTS } from '../schema.ts';
import { KINDS } from './assemble.ts';

/** A node's record, with positions in the outline where the kernel has addresses. */
export interface NodeRecord {
  readonly kind: number;
  readonly node: Node | undefined;
  readonly firstLeaf: number;
  leavesEnd: number;
  end: number;
}

export interface PlacedLeaf {
  readonly leaf: Leaf;
  /** What its values become. */
  readonly type: SqlType;
  /** The same for this part of the scan's type in every file. */
  readonly path: string;
  /** At most this many bytes, beyond its own element, are written for each of its entries. */
  tagBytes: number;
}

/** A tag and an end mark, or what an interval takes beyond its parts. */
const TAG_BYTES = { node: 2, interval: 6 };

export class NodeOutline {
  /** Depth first. */
  readonly records: NodeRecord[] = [];
  readonly leaves: PlacedLeaf[] = [];

  constructor(root: Node, type: SqlType) {
    this.add(root, type, '');
  }

  private add(node: Node | undefined, type: SqlType, path: string): void {
    const record = { kind: kindOf(node), node, firstLeaf: this.leaves.length, leavesEnd: 0, end: 0 };
    this.records.push(record);
    const absent = node === undefined ? 0 : this.addParts(node, type, path);
    record.leavesEnd = this.leaves.length;
    record.end = this.records.length;
    if (node === undefined) return;
    const own = record.kind === KINDS.interval ? TAG_BYTES.interval : TAG_BYTES.node;
    this.leaves[record.firstLeaf].tagBytes += own + absent;
  }

  /** Gives the number of fields that the node lacks. */
  private addParts(node: Node, type: SqlType, path: string): number {
    if (node.kind === 'leaf') {
      const isNull = node.type.kind === 'null';
      this.leaves.push({
        leaf: node,
        type: isNull ? NULL : type,
        path: isNull ? `${path}!` : path,
        tagBytes: 0,
      });
      return 0;
    }
    const parts = node.kind === 'list' ? elementPart(node, type) : fieldParts(node, type);
    for (const [index, part] of parts.entries()) this.add(part.node, part.type, `${path}.${index}`);
    return parts.filter((part) => part.node === undefined).length;
  }
}

interface NodePart {
  readonly node: Node | undefined;
  readonly type: SqlType;
}

function elementPart({ element }: ListNode, type: SqlType): NodePart[] {
  if (type.kind !== 'list' && type.kind !== 'map') throw internalError('A list was planned as another type');
  return [{ node: element, type: elementOf(type) }];
}

function fieldParts(node: StructNode, type: SqlType): NodePart[] {
  const [stored, wanted] = type.kind === 'interval' ? [INTERVAL_PARTS, INTERVAL_PARTS] : [node.type, type];
  if (stored.kind !== 'struct' || wanted.kind !== 'struct')
    throw internalError('A struct was planned as another type');
  return wanted.fields.map((field, index) => ({
    node: node.fields[matchingField(stored, field.name, index)],
    type: field.type,
  }));
}

function kindOf(node: Node | undefined): number {
  if (node === undefined) return KINDS.absent;
  if (node.kind === 'leaf') return node.type.kind === 'null' ? KINDS.alwaysNull : KINDS.value;
  if (node.kind === 'list') return node.type.kind === 'map' ? KINDS.map : KINDS.list;
  return node.type.kind === 'interval' ? KINDS.interval : KINDS.struct;
}
