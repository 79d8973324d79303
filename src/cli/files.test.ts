import { expect, test } from 'vitest';
import { parseVariables } from './files.ts';

test.for([
  ['a line of spaces', 'A=1\n   \nB=2\n'],
  ['an indented comment', 'A=1\n  # the second\nB=2\n'],
  ['a tab before a name', 'A=1\n\tB=2\n'],
  ['Windows line ends, quotes and export', 'export A = "1"\r\nB=\'2\' # two\r\n'],
])('every variable is set in a file with %s', ([, text]) => {
  expect(parseVariables(text)).toEqual({ A: '1', B: '2' });
});
