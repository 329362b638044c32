/**
 * Arrow IPC for COPY. A piece is a record batch. They lie in the order of their rows even where a footer lists them,
 * since a file must also make sense as a stream.
 */
import { type Argument, type OptionTable, readOptions } from '../../files/arguments.ts';
import { levelIn, prepareCompressor } from '../../write/compress.ts';
import type { OutputFormat } from '../../write/format.ts';
import { ArrowEncoder, type ArrowOutput } from './encoder.ts';
import { FILE_START, fileEnd, STREAM_END, schemaMessage } from './messages.ts';

const CHOICES = ['lz4', 'zstd', 'uncompressed', 'none'] as const;
const STREAM = 'arrows';
/** As Arrow's own writers have it: whoever chooses this format wants speed. */
const USUAL_ZSTD_LEVEL = 1;

const OPTIONS: OptionTable<{ readonly codec: (typeof CHOICES)[number]; readonly level: Argument }> = {
  taker: 'COPY',
  readers: {
    compression: (argument) => ({ codec: argument.oneOf(CHOICES) }),
    compression_level: (level) => ({ level }),
  },
  synonyms: { codec: 'compression' },
  lacking: ['chunk_size', 'kv_metadata', 'row_group_size', 'row_group_size_bytes', 'row_groups_per_file'],
};

export const arrowOutput: OutputFormat<ArrowOutput, number | undefined> = {
  names: ['arrow', STREAM, 'ipc', 'feather'],
  extensions: ['arrow', STREAM, 'ipc', 'feather'],
  isText: false,
  chunkBytes: 2 ** 22,

  plan(request) {
    const { codec = 'none', level: givenLevel } = readOptions(OPTIONS, request.options);
    const level = givenLevel === undefined ? USUAL_ZSTD_LEVEL : levelIn(givenLevel, codec);
    const details = {
      columns: request.columns.map(({ name, type }) => ({ name, type })),
      isStream: request.variant === STREAM || request.extension === STREAM,
      compression: codec === 'lz4' || codec === 'zstd' ? { codec, level } : undefined,
    };
    return { details };
  },

  prepare: ({ compression }) => prepareCompressor(compression?.codec),
  encoder: (details, { workspace }) => new ArrowEncoder(details, workspace),
  head: ({ columns, isStream }) => Buffer.concat([...(isStream ? [] : [FILE_START]), schemaMessage(columns)]),
  foot: ({ columns, isStream }, batches) => (isStream ? STREAM_END : fileEnd(columns, batches)),
};
