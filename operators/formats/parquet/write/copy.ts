/** Parquet for COPY. A piece is a row group, and its note is what the footer says of it. */
import { SqlError } from '../../../../planner/index.ts';
import { VERSION } from '../../../version.ts';
import { type Argument, type OptionTable, readOptions } from '../../files/arguments.ts';
import { levelIn, prepareCompressor } from '../../write/compress.ts';
import type { OutputFormat, PlacedPiece } from '../../write/format.ts';
import { MAGIC } from '../spec.ts';
import { Bench } from './bench.ts';
import type { ChunkStyle } from './column-chunk.ts';
import { type Codec, encodeFooter, type WrittenGroup, withTrailer } from './metadata.ts';
import { writeRowGroup } from './row-group.ts';
import { type Column, treeOf } from './schema.ts';

interface Options {
  readonly codec: Codec;
  readonly level: Argument;
  readonly groupRows: number;
}

/** In the form that readers parse, to learn whose statistics they can trust. */
const WRITER = `bobbin version ${VERSION}`;
/** Two morsels of a table. */
const USUAL_GROUP_ROWS = 2 ** 17;
/** Each step through a column must still be short. */
const MAX_GROUP_ROWS = 2 ** 22;

function codecIn(argument: Argument): Codec {
  if (/^(brotli|lz4|lz4_raw)$/i.test(argument.text()))
    throw new SqlError('NOT_SUPPORTED', `Writing ${argument.text()} is not supported`, {
      hint: 'Use snappy, zstd or gzip.',
    });
  const name = argument.oneOf(['snappy', 'zstd', 'gzip', 'uncompressed', 'none']);
  return name === 'uncompressed' ? 'none' : name;
}

const OPTIONS: OptionTable<Options> = {
  taker: 'COPY',
  readers: {
    compression: (argument) => ({ codec: codecIn(argument) }),
    compression_level: (level) => ({ level }),
    row_group_size: (argument) => ({ groupRows: Math.min(argument.count(1), MAX_GROUP_ROWS) }),
  },
  synonyms: { codec: 'compression', chunk_size: 'row_group_size' },
  lacking: `bloom_filter_false_positive_ratio dictionary_size_limit encryption_config field_ids kv_metadata
    parquet_version row_group_size_bytes row_groups_per_file string_dictionary_page_size_limit
    write_bloom_filter`.split(/\s+/),
};

export const parquetOutput: OutputFormat<{ columns: readonly Column[]; style: ChunkStyle }, WrittenGroup> = {
  names: ['parquet'],
  extensions: ['parquet', 'parq', 'pq'],
  isText: false,
  takesCodes: true,

  plan(request) {
    const { codec = 'snappy', level, groupRows = USUAL_GROUP_ROWS } = readOptions(OPTIONS, request.options);
    const columns = request.columns.map(({ name, type }) => ({ name, type }));
    return {
      groupRows,
      details: { columns, style: { codec, level: level && levelIn(level, codec), hasAllBounds: true } },
    };
  },

  prepare: ({ style }) => prepareCompressor(style.codec),

  encoder({ columns, style }, { workspace }) {
    const [trees, bench] = [columns.map(treeOf), new Bench(workspace)];
    return { encode: (chunk, piece) => writeRowGroup(trees, chunk, piece, bench, style) };
  },

  head: () => MAGIC,
  foot: ({ columns }, pieces) =>
    withTrailer(encodeFooter(columns, columns.map(treeOf), pieces.map(inPlace), WRITER)),
};

function inPlace({ position, note }: PlacedPiece<WrittenGroup>): WrittenGroup {
  const chunks = note.chunks.map((chunk) => ({
    ...chunk,
    start: position + chunk.start,
    dataStart: position + chunk.dataStart,
    end: position + chunk.end,
  }));
  return { ...note, chunks };
}
