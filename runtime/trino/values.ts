/** Reads a value as `planner/trino/types.ts` has Trino send it. */
import { pack, parseAny, type Unpacked } from '../../operators/index.ts';
import { type Datum, elementOf, SqlError, type SqlType, typeName } from '../../planner/index.ts';

const NOT_FINITE = ['NaN', 'Infinity', '-Infinity'];

export function datumOf(sent: unknown, type: SqlType): Datum {
  return pack(valueOf(sent, type), type);
}

function valueOf(sent: unknown, type: SqlType): Unpacked {
  if (sent === null) return null;
  const value = Array.isArray(sent) ? compositeOf(sent, type) : scalarOf(sent, type);
  if (value !== undefined) return value;
  throw new SqlError(
    'REMOTE_ERROR',
    `Trino sent ${JSON.stringify(sent)?.slice(0, 60)}, which is no ${typeName(type)}`,
  );
}

function compositeOf(parts: readonly unknown[], type: SqlType): Unpacked | undefined {
  if (type.kind === 'list' || type.kind === 'map') return parts.map((part) => valueOf(part, elementOf(type)));
  if (type.kind === 'struct' && parts.length === type.fields.length)
    return type.fields.map((field, at) => valueOf(parts[at], field.type));
  if (type.kind !== 'interval' || parts.length !== 3 || !parts.every(isWhole)) return undefined;
  return { months: Number(parts[0]), days: Number(parts[1]), micros: BigInt(parts[2]) };
}

function isWhole(sent: unknown): sent is string | number {
  return typeof sent === 'string' ? /^-?\d+$/.test(sent) : Number.isSafeInteger(sent);
}

function scalarOf(sent: unknown, type: SqlType): Datum | undefined {
  if (typeof sent === 'boolean') return type.kind === 'boolean' ? sent : undefined;
  if (typeof sent !== 'string' && typeof sent !== 'number') return undefined;
  switch (type.kind) {
    case 'float':
      return typeof sent === 'number' || NOT_FINITE.includes(sent) ? Number(sent) : undefined;
    case 'varchar':
      return String(sent);
    case 'blob':
      return Buffer.from(String(sent), 'base64');
    case 'date':
    case 'time':
    case 'timestamp':
      return isWhole(sent) ? BigInt(sent) : undefined;
    default:
      return parseAny(String(sent), type);
  }
}
