import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { csvFormat, openCsv } from '../../operators/formats/csv/index.ts';
import { localFiles } from '../support/local-files.ts';
import { readCell } from '../../operators/formats/csv/spelling.ts';
import { formatDatum } from '../../operators/functions/casts/index.ts';
import { ARENA_BYTES, arena, readDatum, Workspace } from '../../operators/memory/index.ts';
import { BIGINT, BOOLEAN, constant, typeName, VARCHAR } from '../../planner/index.ts';

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'bobbin-csv-'));
afterAll(() => fs.rmSync(folder, { recursive: true }));
afterEach(() => expect(arena().pagesInUse()).toBe(0));

let written = 0;
function write(content) {
  const file = path.join(folder, `${written++}.csv`);
  fs.writeFileSync(file, content);
  return file;
}

function argument(value) {
  if (Array.isArray(value)) return value.map(argument);
  if (typeof value === 'number') return constant(BigInt(value), BIGINT);
  return constant(value, typeof value === 'boolean' ? BOOLEAN : VARCHAR);
}

function open(contents, options = {}) {
  const named = new Map(Object.entries(options).map(([name, value]) => [name, argument(value)]));
  return openCsv(localFiles([contents].flat().map(write)), named);
}

/** Three readers take turns, the last first, so that most morsels start from a guess. */
function scan(source, columns = source.columns.map((_, index) => index)) {
  const plan = source.plan(columns);
  const owner = arena().openOwner(ARENA_BYTES);
  const workspace = new Workspace(owner);
  const shared = workspace.allocate(plan.sharedBytes);
  arena().slice(shared, plan.sharedBytes).fill(0);
  const readers = [0, 1, 2].map(() => csvFormat.reader(plan.details, { workspace, shared, wakeOthers() {} }));
  const morsels = Array.from({ length: plan.morsels }, () => []);
  const cell = (vector, index, row) => {
    const datum = readDatum(source.shape(columns[index]).kind, vector, row);
    return datum === null ? null : formatDatum(datum, source.columns[columns[index]].type);
  };
  try {
    for (let first = 0; first < plan.morsels; first += readers.length) {
      let busy = readers.slice(0, plan.morsels - first).map((reader, at) => ({ reader, morsel: first + at }));
      for (const { reader, morsel } of busy) reader.open(morsel);
      busy.reverse();
      while (busy.length > 0) {
        busy = busy.filter(({ reader, morsel }) => {
          const chunk = reader.next();
          for (let row = 0; row < (chunk?.rows ?? 0); row++) {
            morsels[morsel].push(chunk.vectors.map((vector, index) => cell(vector, index, row)));
          }
          return chunk !== undefined;
        });
      }
    }
    return morsels.flat();
  } finally {
    for (const reader of readers) reader.close();
    arena().closeOwner(owner);
  }
}

/** The columns, then the rows, each as one line. */
function read(contents, options) {
  const source = open(contents, options);
  const columns = source.columns.map(({ name, type }) => `${name} ${typeName(type)}`);
  return [columns.join(', '), ...scan(source).map((row) => row.map((cell) => cell ?? '∅').join('|'))];
}

function failure(contents, options) {
  try {
    return read(contents, options).slice(0, 5);
  } catch (error) {
    return `${error.code}: ${error.message} ${error.hint ?? ''}`;
  }
}

const utf16 = (text) => Buffer.from(text, 'utf16le');

describe('layout', () => {
  test.each([
    ['', ['column0 VARCHAR']],
    ['a,b', ['a VARCHAR, b VARCHAR']],
    ['1,x\n2,y\n', ['column0 BIGINT, column1 VARCHAR', '1|x', '2|y']],
    ['1.5\n2\n', ['column0 DOUBLE', '1.5', '2.0']],
    ['1,5;2\n3,5;4\n', ['column0 DOUBLE, column1 BIGINT', '1.5|2', '3.5|4']],
    ['land,2019,2020\nPeru,1,2\n', ['land VARCHAR, 2019 BIGINT, 2020 BIGINT', 'Peru|1|2']],
    ['land,2019-01\nPeru,1\n', ['land VARCHAR, 2019-01 BIGINT', 'Peru|1']],
    ['Staff\n\nname,city\nAl,Rome\n', ['name VARCHAR, city VARCHAR', 'Al|Rome']],
    ['7\n1,2,3\n4,5,6\n', ['column0 VARCHAR', '7', '1,2,3', '4,5,6']],
    ['tags\na;b\nc;d\n', ['tags VARCHAR', 'a;b', 'c;d']],
    ['#id,v\nx,?\ny,1\n', ['#id VARCHAR, v VARCHAR', 'x|?', 'y|1']],
    ['a,A,,a\n1,2,3,4\n', ['a BIGINT, A_1 BIGINT, column2 BIGINT, a_2 BIGINT', '1|2|3|4']],
    [',a\n0,x\n1,y\n', ['column0 BIGINT, a VARCHAR', '0|x', '1|y']],
    ['n\r\n1\r\n\r\n2\r\n', ['n BIGINT', '1', '∅', '2']],
    ['a,b\n,\n1,""\n', ['a BIGINT, b VARCHAR', '∅|∅', '1|']],
    ['"a","b"\n"1",""\n', ['a BIGINT, b VARCHAR', '1|∅']],
    ['name\nSmith, J\nDoe, K\n', ['name VARCHAR', 'Smith, J', 'Doe, K']],
    ['a,b\n1,"1,2"\n', ['a BIGINT, b VARCHAR', '1|1,2']],
    ['a,b\n1,5" disk\n2, x \n', ['a BIGINT, b VARCHAR', '1|5" disk', '2| x ']],
    ['a,b\n1,"say \\"hi\\", go"\n', ['a BIGINT, b VARCHAR', '1|say "hi", go']],
    ['a,b\n1,"C:\\"\n2,"x""y"\n', ['a BIGINT, b VARCHAR', '1|C:\\', '2|x"y']],
    ['a\tb\n1\t"Hi" she said\n', ['a BIGINT, b VARCHAR', '1|"Hi" she said']],
    ["a,b\n1,'tis\n2,'x'\n3,y\n", ['a BIGINT, b VARCHAR', "1|'tis", "2|'x'", '3|y']],
    ['a,b\n"1,2",x\n"3,05",y\n', ['a DOUBLE, b VARCHAR', '1.2|x', '3.05|y']],
    ['a\x01b\n1\x012\n', ['a BIGINT, b BIGINT', '1|2']],
    ['n,land\nNA,NA\n1,DE\n', ['n BIGINT, land VARCHAR', '∅|NA', '1|DE']],
    ['n,name\n1,NULL\n', ['n BIGINT, name VARCHAR', '1|NULL']],
    ['n,name\nNULL,NULL\n1,"NULL"\n', ['n BIGINT, name VARCHAR', '∅|∅', '1|NULL']],
    ['Name:,Age\nAl,x\nBo,2\nCy,3\n', ['Name: VARCHAR, Age VARCHAR', 'Al|x', 'Bo|2', 'Cy|3']],
    [
      Buffer.from('a\n\xc4\xd6\xdc\xdf\n\x84gro\xdf\x93\n\xe9\xa0\xbb', 'latin1'),
      ['a VARCHAR', 'ÄÖÜß', '„groß“', 'é\u00a0»'],
    ],
    ['"a\nb",c\n1,2\n', ['a\nb BIGINT, c BIGINT', '1|2']],
  ])('%j', (content, expected) => expect(read(content)).toEqual(expected));

  test('files are matched by name, and share their types', () => {
    expect(read(['a,b\n1,x\n', '', 'B;A\ny;2.5\n'])).toEqual(['a DOUBLE, b VARCHAR', '1.0|x', '2.5|y']);
    expect(failure(['a,b\n1,2\n', 'a,c\n1,2\n'])).toMatch(/^FILE_ERROR.*no column "b"/);
  });

  test('thousands of columns, and a field of megabytes', () => {
    const numbers = Array.from({ length: 3000 }, (_, index) => String(index));
    expect(scan(open(`c${numbers.join(',c')}\n${`${numbers.join()}\n`.repeat(30)}`))).toEqual(
      Array(30).fill(numbers),
    );
    const long = 'line,\n'.repeat(400_000);
    expect(scan(open(`a,b\n1,"${long}"\n2,x\n`)).map(([a, b]) => [a, b.length])).toEqual([
      ['1', long.length],
      ['2', 1],
    ]);
  });

  test('UTF-16 with a pair across two blocks', () => {
    const text = '😀'.repeat(50_000);
    expect(scan(open(utf16(`\ufeffa\n${text}\n${text}\n`), { buffer_size: 70_001 }))).toEqual([
      [text],
      [text],
    ]);
  });
});

describe('inference loses nothing', () => {
  test.each([
    ['00501 10001', 'VARCHAR'],
    ['+4420794 +15551', 'VARCHAR'],
    ['1 12345678901234567890', 'DECIMAL(38,0)'],
    ['9223372036854775807 -9223372036854775808', 'BIGINT'],
    ['1 9007199254740993 0.5', 'DECIMAL(38,1)', '1.0 9007199254740993.0 0.5'],
    [`1 ${'9'.repeat(40)}`, 'VARCHAR'],
    ['1 2.5 1e3 nan', 'DOUBLE', '1.0 2.5 1000.0 nan'],
    ['0.5 1234567890.123456789', 'DECIMAL(38,9)', '0.500000000 1234567890.123456789'],
    ['0.123456789012345678', 'DECIMAL(38,18)'],
    [
      '0.10000000000000000555 1.500000000000000000 0.30000000000000004',
      'DOUBLE',
      '0.1 1.5 0.30000000000000004',
    ],
    ['28MAR2024', 'DATE', '2024-03-28'],
    ['1 NA \\N 2', 'BIGINT', '1 ∅ ∅ 2'],
    ['NA DE', 'VARCHAR'],
    ['NA NA', 'VARCHAR'],
    ['0x10 1_000', 'VARCHAR'],
    ['TRUE false', 'BOOLEAN', 'true false'],
    ['yes No', 'BOOLEAN', 'true false'],
    ['F F', 'VARCHAR'],
    ['1,234,567 12', 'BIGINT', '1234567 12'],
    ['1.234,5 7', 'DOUBLE', '1234.5 7.0'],
    ['−1.5 (7.50) 2.25-', 'DOUBLE', '-1.5 -7.5 -2.25'],
    ['+1.25 -2', 'DOUBLE', '1.25 -2.0'],
    ['(1) 2-', 'VARCHAR'],
    ['192.168.100.200', 'VARCHAR'],
    ['2024-02-29 2024/3/1', 'DATE', '2024-02-29 2024-03-01'],
    ['2024-02-29 2023-02-29', 'VARCHAR'],
    ['03/04/2024 13/04/2024', 'DATE', '2024-04-03 2024-04-13'],
    ['03/04/2024 4/13/2024', 'DATE', '2024-03-04 2024-04-13'],
    ['01/01/2020 01/01/2021', 'DATE', '2020-01-01 2021-01-01'],
    ['01/01/2020 01/13/2021', 'DATE', '2020-01-01 2021-01-13'],
    ['03.04.2024', 'DATE', '2024-04-03'],
    ['2024-01-01 2024-01-01T08:30', 'TIMESTAMP', '2024-01-01 00:00:00 2024-01-01 08:30:00'],
    ['2024-01-01T08:30:00+02:00', 'TIMESTAMP WITH TIME ZONE', '2024-01-01 06:30:00+00'],
    ['2024-01-01T08:30:00.123456789', 'VARCHAR'],
  ])('%s is %s', (cells, type, values = cells) => {
    const [columns, ...rows] = read(`v\n${cells.replaceAll(' ', '\n')}\n`, { delim: ';' });
    expect([columns, rows.join(' ')]).toEqual([`v ${type}`, values]);
  });

  test('an ambiguous column fails only the queries that need it', () => {
    const dates = 'id,day\n1,03/04/2024\n';
    expect(failure(dates)).toMatch(/^DATA_ERROR.*"day" is ambiguous.*dateformat='%d\/%m\/%Y'/);
    expect(scan(open(dates), [0])).toEqual([['1']]);
    expect(read(dates, { dateformat: '%m/%d/%Y' })[1]).toBe('1|2024-03-04');
    expect(failure('a;b\n1;1,234\n')).toMatch(/^DATA_ERROR.*decimal_separator/);
    expect(read('a;b\n1;1,234\n', { decimal_separator: ',' })[1]).toBe('1|1.234');
  });

  test('one column settles another', () => {
    expect(read('a,b\n03/04/2024,25/12/2024\n')[1]).toBe('2024-04-03|2024-12-25');
    expect(read('a;b;c\n1.234;1,5;1,234\n')[1]).toBe('1234|1.5|1.234');
    expect(read('a,b\n"1,234",1.5\n')[1]).toBe('1234|1.5');
  });

  test.each([
    ['2.5', 'DOUBLE'],
    ['007', 'VARCHAR'],
  ])('a late %s is found, or fails with its line', (late, type) => {
    const rows = (count) => `${'x'.repeat(60)},2\n`.repeat(count);
    const typeIn = (content, options) => typeName(open(content, options).columns[1].type);
    expect(typeIn(`a,kg\n${rows(30_000)}x,${late}\n${rows(9000)}`)).toBe(type);
    expect(typeIn(`a,kg\n${rows(80_000)}x,${late}\n`)).toBe(type);
    const hidden = `a,kg\n${rows(10_000)}x,${late}\n${rows(70_000)}`;
    expect(failure(hidden)).toMatch(/^DATA_ERROR.*line 10002: column "kg" is BIGINT.*sample_size=-1/);
    expect(typeIn(hidden, { sample_size: -1 })).toBe(type);
  });
});

describe('kernels read local spellings as JavaScript does', () => {
  const us = ['3/4/2024', '12/31/1999 12:05 AM', '02/29/2024 1:05:59 PM', '10/13/2024 23:59'];
  test.each([
    [['1.234.567,25', '-12,5', '0,001'], { types: ['DOUBLE'], thousands: '.' }],
    [['1,234,567.25', '-12,000', '0.5'], { types: ['DECIMAL(18,2)'], thousands: ',' }],
    [us, { types: ['TIMESTAMP'], timestampformat: '%m/%d/%Y' }],
    [us, { types: ['TIMESTAMP'], timestampformat: '%m/%d/%Y %I:%M %p' }],
    [['20240229', '2024111'], { types: ['DATE'], dateformat: '%Y%m%d' }],
  ])('%j', (seeds, given) => {
    const options = { ...given, delim: ';', header: false };
    const { format } = open('', options).plan([]).details.columns[0];
    const damaged = fc
      .tuple(fc.constantFrom(...seeds), fc.nat(22), fc.constantFrom('', ...'0139.,/: -P'.split('')))
      .map(([seed, at, character]) => seed.slice(0, at) + character + seed.slice(at + 1));
    const cells = [...seeds, ...fc.sample(damaged, { seed: 5, numRuns: 150 })];
    const good = cells.filter((cell) => readCell(cell, format) !== undefined);
    const expected = good.map((cell) => [formatDatum(readCell(cell, format), format.type)]);
    expect(scan(open(good.join('\n'), options))).toEqual(expected);
    for (const cell of cells.filter((cell) => !good.includes(cell))) {
      expect(failure(cell, options), cell).toMatch(/^DATA_ERROR/);
    }
  });
});

describe('options', () => {
  test.each([
    ['a,b\n1,2\n', { header: false }, ['column0 VARCHAR, column1 VARCHAR', 'a|b', '1|2']],
    ['1,2\n3,4\n', { header: 'yes', all_varchar: 'F' }, ['1 BIGINT, 2 BIGINT', '3|4']],
    ['1,2\n3,4\n', { header: true, names: ['x'] }, ['x BIGINT, 2 BIGINT', '3|4']],
    ['"\r\nx,y\r\na,b\r\n1,2', { skip: 2, all_varchar: true }, ['a VARCHAR, b VARCHAR', '1|2']],
    ['a b\n"1 2\n', { sep: ' ', quote: '' }, ['a VARCHAR, b BIGINT', '"1|2']],
    ['a,b\n007,1.5\n', { types: ['int', 'DECIMAL(4, 2)'] }, ['a INTEGER, b DECIMAL(4,2)', '7|1.50']],
    ['a,b\n-999,?\n1,\n', { nullstr: ['-999', '?'] }, ['a BIGINT, b VARCHAR', '∅|∅', '1|']],
    ['a,b\n1,""\n', { allow_quoted_nulls: true }, ['a BIGINT, b VARCHAR', '1|∅']],
    ['a\n1/2/24 1:05 PM\n', { timestampformat: '%m/%d/%y %I:%M %p' }, ['a TIMESTAMP', '2024-01-02 13:05:00']],
    [
      'a,b,c\n1\n2,x\n3,y,4',
      { null_padding: true },
      ['a BIGINT, b VARCHAR, c BIGINT', '1|∅|∅', '2|x|∅', '3|y|4'],
    ],
    ['a\n20240229\n', { dateformat: '%Y%m%d' }, ['a DATE', '2024-02-29']],
    [
      'a;b\n1.234;1 day\n',
      { thousands: '.', types: ['INT', 'INTERVAL'] },
      ['a INTEGER, b INTERVAL', '1234|1 day'],
    ],
  ])('%j with %j', (content, options, expected) => expect(read(content, options)).toEqual(expected));

  test.each([
    [{ delimeter: ',' }, /^QUERY_VALIDATION.*no option delimeter.*delim/],
    [{ header: 'maybe' }, /^QUERY_VALIDATION.*true or false/],
    [{ skip: -1 }, /^QUERY_VALIDATION/],
    [{ names: ['a', 'b', 'c'] }, /^QUERY_VALIDATION.*3 columns/],
    [{ rejects_limit: 5 }, /^QUERY_VALIDATION.*needs store_rejects/],
    [{ types: ['INT', 'INT'] }, /^DATA_ERROR.*line 2.*'2.5'/],
  ])('%j is refused', (options, message) => expect(failure('a,b\n1,2.5\n', options)).toMatch(message));
});

describe('damage is reported with its line', () => {
  test.each([
    ['a,b\n1,2\n3\n', /line 3: expected 2 fields but found 1/],
    ['a,b\n1,2,3\n4,5,6\n', /line 2: expected 2 fields but found 3/],
    ['a,b\r\n"x\r\ny",2\r\n3,4,5\r\n', /line 4: expected 2/],
    ['a,b\n1,2\nx,y,z\n1,2,3\n4,5,6\n', /line 3: expected 2/],
    ['a,b\n1,"open\n2,x\n', /line 2: a quote is never closed/],
    ['"a,b\n1,2\n', /line 1: a quote is never closed/],
    ['a,b\n1,"x"y\n', /line 2: a quoted field/],
    [Buffer.from('a,b\n1,x\n2,\xc3(\n', 'latin1'), /line 3: the text is not valid UTF-8/],
    [Buffer.from('a,\xff\n1,2\n', 'latin1'), /line 1: the text is not valid UTF-8/],
    [Buffer.alloc(100), /binary file|UTF/],
  ])('%j', (content, message) => {
    expect(failure(content)).toMatch(/^FILE_ERROR: .*\d\.csv/);
    expect(failure(content)).toMatch(message);
  });

  test.each([
    ['{"a":1,"b":2}\n', 'JSON'],
    ['[\n  {\n    "a": 1\n  }\n]', 'JSON'],
    ['<!DOCTYPE html>\n<html>\n', 'HTML'],
    ['```csv\na,b\n```\n', 'a Markdown'],
  ])('%j is not taken for one column, unless delim is set', (content, kind) => {
    expect(failure(content)).toMatch(new RegExp(`^FILE_ERROR.*line 1: this is ${kind}`));
    expect(read(content, { delim: '', quote: '', header: false })[1]).toBe(content.split('\n')[0]);
  });

  test('too many columns', () => {
    expect(failure(`${','.repeat(40_000)}\n`)).toMatch(
      /^FILE_ERROR.*line 1: the line has 32768 fields or more/,
    );
  });

  test('beyond the sample too', () => {
    const rows = `${'x'.repeat(60)},2\n`.repeat(40_000);
    const around = (line) => Buffer.from(`a,b\n${rows}${line}\n${rows}`, 'latin1');
    for (const line of ['1', '"1,2', '\xff,2'])
      expect(failure(around(line))).toMatch(/^FILE_ERROR.*line 40002/);
  });

  test('a line past the limit', () => {
    expect(failure(`a,b\n1,${'x'.repeat(200)}\n`, { max_line_size: 100 })).toMatch(/line 2.*max_line_size/);
  });

  test('a file that is missing, or has changed', () => {
    expect(() => openCsv(localFiles(path.join(folder, 'none.csv')), new Map())).toThrow(
      /Cannot read .*none.csv/,
    );
    const source = open('a\n1\n');
    fs.appendFileSync(source.name, '2\n');
    expect(() => scan(source)).toThrow(/changed while/);
  });
});

describe('wherever the splits fall', () => {
  test('quoted lines that look like rows stay in their field', () => {
    const rows = Array.from({ length: 200 }, (_, id) => [String(id), 'call back\n99,done\n98,done']);
    const content = `id,body\n${rows.map(([id, body]) => `${id},"${body}"\n`).join('')}`;
    for (const size of [7, 31, 64, 1000]) expect(scan(open(content, { buffer_size: size }))).toEqual(rows);
  });

  test('any table comes back', () => {
    const cell = fc.option(
      fc.string({ unit: fc.constantFrom(...Array.from('ab1é😀 ,,""\n\r\\')), maxLength: 30 }),
    );
    const table = fc
      .integer({ min: 1, max: 4 })
      .chain((width) => fc.array(fc.tuple(...Array(width).fill(cell)), { minLength: 1, maxLength: 30 }));
    const property = fc.property(
      table,
      fc.constantFrom('\n', '\r\n'),
      fc.constantFrom('"', '\\'),
      fc.integer({ min: 1, max: 200 }),
      (rows, end, escape, size) => {
        const quoted = (text) => `"${text.replaceAll(escape === '"' ? /"/g : /["\\]/g, `${escape}$&`)}"`;
        const field = (text) => (text === null ? '' : /^[^,"\r\n]+$/.test(text) ? text : quoted(text));
        const lines = [rows[0].map((_, index) => `c${index}`), ...rows].map(
          (row) => row.map(field).join() + end,
        );
        const options = { delim: ',', escape, header: true, skip: 0, all_varchar: true, buffer_size: size };
        expect(scan(open(lines.join(''), options))).toEqual(rows);
      },
    );
    fc.assert(property, { seed: 11, numRuns: 150 });
  });
});

test('a damaged file reads the same however it is split, or fails cleanly', () => {
  const rows = Array.from({ length: 12 }, (_, id) => `${id},"a ""b"",\n${id},c,1",${id}.5\r\n`);
  const original = Buffer.from(`id,note,kg\r\n${rows.join('')}`);
  const damage = fc.array(
    fc.tuple(fc.nat(original.length - 1), fc.constantFrom(...Buffer.from('",;\n\r \\\0é'))),
    { maxLength: 3 },
  );
  const property = fc.property(damage, fc.nat(40), fc.integer({ min: 1, max: 100 }), (changes, cut, size) => {
    const bytes = Buffer.from(original);
    for (const [at, byte] of changes) bytes[at] = byte;
    const content = bytes.subarray(0, bytes.length - cut);
    const outcome = failure(content);
    if (typeof outcome === 'string') expect(outcome).toMatch(/^(FILE_ERROR|DATA_ERROR)/);
    else expect(read(content, { buffer_size: size })).toEqual(read(content));
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});
