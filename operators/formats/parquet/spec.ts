/** The numbers that Parquet's format gives to its structs' fields and to its choices. */

/** A file starts and ends with this. */
export const MAGIC = Buffer.from('PAR1');

export const FILE = {
  version: 1,
  schema: 2,
  rows: 3,
  rowGroups: 4,
  properties: 5,
  writer: 6,
  orders: 7,
  encryption: 8,
};
export const PROPERTY = { key: 1, value: 2 };
export const ORDERS = { ofType: 1, ieee754: 2 };
/** Under these keys our writer lists the SQL types, and the checksums of the page headers. */
export const OWN_KEYS = { types: 'bobbin.types', headers: 'bobbin.headers' };

export const ELEMENT = {
  type: 1,
  length: 2,
  repetition: 3,
  name: 4,
  children: 5,
  converted: 6,
  scale: 7,
  precision: 8,
  id: 9,
  logical: 10,
};
export const REPETITIONS = { required: 0, optional: 1, repeated: 2 };

export const GROUP = { columns: 1, bytes: 2, rows: 3, start: 5, storedBytes: 6 };
export const CHUNK = { otherFile: 1, unusedOffset: 2, metadata: 3, offsetIndex: 4, columnIndex: 6 };
export const METADATA = {
  type: 1,
  encodings: 2,
  path: 3,
  codec: 4,
  values: 5,
  bytes: 6,
  storedBytes: 7,
  data: 9,
  dictionary: 11,
  statistics: 12,
  pageCounts: 13,
  bloomFilter: 14,
};
export const STATISTICS = {
  signedMax: 1,
  signedMin: 2,
  nulls: 3,
  distinct: 4,
  max: 5,
  min: 6,
  isMaxExact: 7,
  isMinExact: 8,
  nans: 9,
};
export const PAGE_COUNT = { type: 1, encoding: 2 };
/** A codec's number is its place here. */
export const CODECS = ['none', 'snappy', 'gzip', 'lzo', 'brotli', 'hadoop lz4', 'zstd', 'lz4'] as const;

export const HEADER = { type: 1, bytes: 2, storedBytes: 3, checksum: 4, data: 5, dictionary: 7, dataV2: 8 };
export const DATA = { values: 1, encoding: 2, definitionEncoding: 3, repetitionEncoding: 4 };
export const DATA_V2 = { values: 1, encoding: 4, definitionBytes: 5, repetitionBytes: 6, isCompressed: 7 };
export const DICTIONARY = { values: 1, encoding: 2 };

export const PAGE_TYPES = { data: 0, index: 1, dictionary: 2, dataV2: 3 };

export const ENCODINGS = {
  plain: 0,
  plainDictionary: 2,
  rle: 3,
  bitPacked: 4,
  deltaBinaryPacked: 5,
  deltaLengthByteArray: 6,
  deltaByteArray: 7,
  rleDictionary: 8,
  byteStreamSplit: 9,
  alp: 10,
};
