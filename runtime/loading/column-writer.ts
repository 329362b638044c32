/** Lays JavaScript values out as the vector of one column. The usual ones take no detour through a bigint or a Buffer. */
import { alignUp, INLINE_BYTES, pack, shapeOfType, VIEW_BYTES, widthOf } from '../../operators/index.ts';
import { type Datum, isJson, rangeOfType, type SqlType } from '../../planner/index.ts';
import { valueAs } from '../js-values/index.ts';

/** A loop over the characters is quicker than a call into Node up to about here. */
const SHORT_TEXT = 24;
const MAX_KNOWN_DAYS = 2 ** 14;
/** No two decimals of so many digits are the same double. */
const DOUBLE_DIGITS = 15;
const PLAIN_DECIMAL = /^-?\d+(\.\d+)?$/;

/** The long strings of a batch. */
export class Strings {
  buffer = Buffer.allocUnsafeSlow(2 ** 12);
  bytes = 0;

  /** Makes room at the end. */
  reserve(bytes: number): Buffer {
    const wanted = this.bytes + bytes;
    if (wanted > this.buffer.length) this.buffer = Buffer.concat([this.buffer], wanted + this.bytes);
    return this.buffer;
  }
}

export class ColumnWriter {
  private readonly width: number;
  private readonly nulls: Uint8Array;
  private readonly data: Uint8Array;
  private readonly view: DataView;
  /** Of the numbers that the quick paths may write. */
  private readonly min: number;
  private readonly max: number;
  private readonly unit: number;
  private readonly kind: SqlType['kind'] | 'other';
  private readonly knownDays = new Map<string, number>();

  constructor(
    private readonly type: SqlType,
    capacity: number,
    private readonly strings: Strings,
  ) {
    this.width = widthOf(shapeOfType(type, true));
    this.nulls = new Uint8Array(alignUp(capacity, 16)).fill(1);
    this.data = new Uint8Array(alignUp(capacity * this.width, 16));
    this.view = new DataView(this.data.buffer);
    const most = type.kind === 'decimal' ? 10 ** DOUBLE_DIGITS : Number.MAX_SAFE_INTEGER;
    this.min = Math.max(-most, Number(rangeOfType(type)?.min ?? 0));
    this.max = Math.min(most, Number(rangeOfType(type)?.max ?? 0));
    this.unit = type.kind === 'decimal' ? 10 ** type.scale : 1;
    const isSlow = isJson(type) || (type.kind === 'float' && type.bits === 32) || this.unit > most;
    this.kind = isSlow ? 'other' : type.kind;
  }

  /** A row that gets no value is NULL. */
  put(row: number, value: unknown): void {
    if (value === null) return;
    if (!this.putQuickly(row, value)) this.putDatum(row, pack(valueAs(this.type, value), this.type));
    this.nulls[row] = 0;
  }

  /** The flags and the values. They last until `clear`. */
  parts(rows: number): Uint8Array[] {
    return [this.nulls.subarray(0, alignUp(rows, 16)), this.data.subarray(0, alignUp(rows * this.width, 16))];
  }

  clear(): void {
    this.nulls.fill(1);
    this.data.fill(0);
  }

  private putQuickly(row: number, value: unknown): boolean {
    switch (this.kind) {
      case 'integer':
        return (typeof value === 'number' || typeof value === 'bigint') && this.putExact(row, Number(value));
      case 'float':
        if (typeof value === 'number') this.view.setFloat64(row * 8, value, true);
        return typeof value === 'number';
      case 'boolean':
        if (value === true) this.data[row] = 1;
        return typeof value === 'boolean';
      case 'varchar':
        return typeof value === 'string' && this.putText(row, value);
      case 'timestamp':
        return value instanceof Date && this.putExact(row, value.getTime() * 1000);
      case 'date':
        return typeof value === 'string' && this.putExact(row, this.dayOf(value));
      case 'decimal':
        return this.putDecimal(row, value);
      default:
        return false;
    }
  }

  private putExact(row: number, value: number): boolean {
    if (!(Number.isInteger(value) && value >= this.min && value <= this.max)) return false;
    const { view, width } = this;
    const at = row * width;
    if (width === 1) view.setInt8(at, value);
    else if (width === 2) view.setInt16(at, value, true);
    else view.setInt32(at, value, true);
    if (width >= 8) view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
    if (width === 16 && value < 0) this.data.fill(0xff, at + 8, at + 16);
    return true;
  }

  private putDecimal(row: number, value: unknown): boolean {
    const isShort = typeof value === 'string' && value.length <= DOUBLE_DIGITS && PLAIN_DECIMAL.test(value);
    if (!isShort && typeof value !== 'number') return false;
    const scaled = Math.round(Number(value) * this.unit);
    return scaled / this.unit === Number(value) && this.putExact(row, scaled);
  }

  private dayOf(text: string): number {
    let day = this.knownDays.get(text);
    if (day === undefined) {
      day = Number(valueAs(this.type, text));
      if (this.knownDays.size < MAX_KNOWN_DAYS) this.knownDays.set(text, day);
    }
    return day;
  }

  private putText(row: number, text: string): boolean {
    const { strings } = this;
    const { length } = text;
    const buffer = strings.reserve(length > SHORT_TEXT ? Buffer.byteLength(text) : 3 * length);
    let units = 0x80;
    if (length <= SHORT_TEXT) {
      units = 0;
      for (let at = 0; at < length; at++) units |= buffer[strings.bytes + at] = text.charCodeAt(at);
    }
    if (units >= 0x80 && !text.isWellFormed()) return false;
    this.putView(row, units < 0x80 ? length : buffer.write(text, strings.bytes));
    return true;
  }

  /** The bytes lie just past the end of the strings, and become part of them unless the view holds them all. */
  private putView(row: number, bytes: number): void {
    const { strings, data, view } = this;
    const at = row * VIEW_BYTES;
    const inline = bytes > INLINE_BYTES ? 4 : bytes;
    view.setUint32(at, bytes, true);
    for (let byte = 0; byte < inline; byte++) data[at + 4 + byte] = strings.buffer[strings.bytes + byte];
    if (bytes <= INLINE_BYTES) return;
    view.setUint32(at + 12, strings.bytes, true);
    strings.bytes += bytes;
  }

  private putDatum(row: number, datum: Datum): void {
    const { view, width } = this;
    const at = row * width;
    if (typeof datum === 'boolean') this.data[row] = Number(datum);
    else if (typeof datum === 'number') view.setFloat64(at, datum, true);
    else if (typeof datum === 'string') this.putText(row, datum);
    else if (typeof datum === 'bigint') {
      for (let byte = 0; byte < width; byte++)
        this.data[at + byte] = Number((datum >> BigInt(8 * byte)) & 0xffn);
    } else if (datum instanceof Uint8Array) {
      this.strings.reserve(datum.length).set(datum, this.strings.bytes);
      this.putView(row, datum.length);
    } else if (datum !== null) {
      view.setInt32(at, datum.months, true);
      view.setInt32(at + 4, datum.days, true);
      view.setBigInt64(at + 8, datum.micros, true);
    }
  }
}
