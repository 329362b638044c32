/**
 * Forms as the kernels read them: a tree of records in the arena. A schema is data, not code, so one module serves
 * every file and is already optimized when a query starts.
 */
import { isJson, MAX_PRECISION, rangeOfType, scaleOf } from '../../../../planner/index.ts';
import { alignUp, arena, INT64_RANGE, shapeOfType, widthOf } from '../../../memory/index.ts';
import type { Form } from '../description.ts';

const FIXED_KINDS = [
  'boolean',
  'integer',
  'decimal',
  'wide',
  'double',
  'date',
  'time',
  'timestamp',
  'zoned',
  'uuid',
] as const;
/** What is `rare` is left to JavaScript. A `record` is a row whose fields are columns. */
export const KINDS = [
  'unread',
  'rare',
  ...FIXED_KINDS,
  'text',
  'json',
  'list',
  'map',
  'struct',
  'record',
] as const;
export type FixedKind = (typeof FIXED_KINDS)[number];
export type Kind = (typeof KINDS)[number];

export const NODE = {
  min: 0,
  max: 8,
  /** The serial number of the object in which this field was last met. */
  stamp: 16,
  kind: 24,
  /** Of a record: a key that it lacks must be reported. Of any other: the form is inferred. */
  strict: 28,
  depth: 32,
  width: 36,
  scale: 40,
  precision: 44,
  /** The nodes of its parts lie side by side. */
  parts: 48,
  partsEnd: 52,
  /** Of a struct, its fields by the hash of their keys. Of a map, room for the hashes of one value's keys. */
  table: 56,
  tableMask: 60,
  /** The field that came first last time, and the one that came after this one. */
  first: 64,
  next: 68,
  /** Its key, and the same in quotes as JSON usually spells it. */
  key: 72,
  keyLength: 76,
  literal: 80,
  literalLength: 84,
  /** Where this field of the current object was packed. */
  packedAt: 88,
  packedEnd: 92,
  /** Of a column. */
  column: 96,
  data: 100,
  nulls: 104,
  bytes: 112,
} as const;

/** A map with more is left to JavaScript, since each key is compared with all before it. */
export const MAX_MAP_KEYS = 512;

/** FNV-1a. */
export const KEY_HASH = { start: 0x811c9dc5 | 0, factor: 0x01000193 } as const;

function kindOf({ type, timeFormat, timeZone }: Form): Kind {
  if (timeFormat !== undefined) return 'rare';
  switch (type.kind) {
    case 'integer':
    case 'decimal':
      return widthOf(shapeOfType(type, true)) === 16 ? 'wide' : type.kind;
    case 'float':
      return type.bits === 64 ? 'double' : 'rare';
    case 'timestamp':
      if (!type.zoned) return 'timestamp';
      return timeZone === undefined ? 'zoned' : 'rare';
    case 'varchar':
      return isJson(type) ? 'json' : 'text';
    case 'map':
      return type.key.kind === 'varchar' && !isJson(type.key) ? 'map' : 'rare';
    case 'struct':
      return type.fields[0].name === '' ? 'rare' : 'struct';
    case 'boolean':
    case 'date':
    case 'time':
    case 'uuid':
    case 'list':
      return type.kind;
    default:
      return 'rare';
  }
}

export function setWord(address: number, value: number): void {
  arena().view.setInt32(address, value, true);
}

export function setKind(node: number, kind: Kind): void {
  setWord(node + NODE.kind, KINDS.indexOf(kind));
}

function tableSlots({ type, parts }: Form): number {
  if (type.kind === 'map') return MAX_MAP_KEYS;
  return type.kind === 'struct' ? 2 ** Math.ceil(Math.log2(2 * parts.length)) : 0;
}

function spellingsOf({ key = '' }: Form): [Buffer, Buffer] {
  return [Buffer.from(key), Buffer.from(JSON.stringify(key))];
}

export function treeBytes(form: Form): number {
  const [key, literal] = spellingsOf(form);
  const own = NODE.bytes + alignUp(4 * tableSlots(form) + key.length + literal.length, 8);
  return form.parts.reduce((sum, part) => sum + treeBytes(part), own);
}

/** Writes the tree into `treeBytes` at `root`. */
export function writeTree(root: number, rootForm: Form): void {
  const memory = arena();
  memory.slice(root, treeBytes(rootForm)).fill(0);
  let free = root + NODE.bytes;
  const write = (node: number, form: Form, depth: number): void => {
    const [key, literal] = spellingsOf(form);
    const parts = free;
    const table = parts + form.parts.length * NODE.bytes;
    const keyAt = table + 4 * tableSlots(form);
    free = root + alignUp(keyAt + key.length + literal.length - root, 8);
    memory.bytes.set(Buffer.concat([key, literal]), keyAt);
    writeType(node, form);
    writeWords(node, { depth, parts, partsEnd: table, first: parts, table, tableMask: tableSlots(form) - 1 });
    writeWords(node, { key: keyAt, keyLength: key.length });
    writeWords(node, { literal: keyAt + key.length, literalLength: literal.length });
    for (const [index, part] of form.parts.entries()) {
      const child = parts + index * NODE.bytes;
      write(child, part, depth + 1);
      writeWords(child, { next: parts + ((index + 1) % form.parts.length) * NODE.bytes });
      if (form.type.kind === 'struct') enter(table, tableSlots(form), child, spellingsOf(part)[0]);
    }
  };
  write(root, rootForm, 0);
}

export function writeWords(node: number, words: Partial<Record<keyof typeof NODE, number>>): void {
  for (const [name, value] of Object.entries(words)) setWord(node + NODE[name as keyof typeof NODE], value);
}

function writeType(node: number, form: Form): void {
  const { type } = form;
  const { min, max } = rangeOfType(type) ?? INT64_RANGE;
  arena().view.setBigInt64(node + NODE.min, min > INT64_RANGE.min ? min : INT64_RANGE.min, true);
  arena().view.setBigInt64(node + NODE.max, max < INT64_RANGE.max ? max : INT64_RANGE.max, true);
  setKind(node, kindOf(form));
  writeWords(node, {
    strict: Number(form.inferred),
    width: widthOf(shapeOfType(type, true)),
    scale: scaleOf(type),
    // Any number of so many digits fits.
    precision: Math.min(MAX_PRECISION, String(max + 1n).length - 1),
  });
}

function enter(table: number, slots: number, field: number, key: Buffer): void {
  let slot =
    key.reduce((hash, byte) => Math.imul(hash ^ byte, KEY_HASH.factor), KEY_HASH.start) & (slots - 1);
  while (arena().pointerAt(table + 4 * slot) !== 0) slot = (slot + 1) & (slots - 1);
  setWord(table + 4 * slot, field);
}
