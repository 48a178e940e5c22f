// The media type of a file, where a document allows a range or several.
import { expect, test } from 'vitest';
import { setupCaller } from './call-setup.js';
import { bodyOf, convert, object } from './convert-setup.js';

const FILE = { type: 'string', format: 'binary' };
const PNG = btoa('\x89PNG\r\n\x1a\n\0\0\0\rIHDR');
const JPEG = btoa('\xff\xd8\xff\xe0\0\x10JFIF');
const UNKNOWN = btoa('Good morning');

async function upload(requestBody: object, args: object) {
  const [{ operation }] = convert({ '/files': { post: { requestBody } } }).tools;
  return (await setupCaller()).call(operation, args);
}

test.each([
  [['image/*'], PNG, 'image/png'],
  [['image/*'], `data:image/x-new;base64,${UNKNOWN}`, 'image/x-new'],
  [['image/*'], `data:text/html;base64,${JPEG}`, 'image/jpeg'],
  [['video/*', 'image/*'], JPEG, 'image/jpeg'],
  [['image/png', 'image/jpeg'], JPEG, 'image/jpeg'],
  [['image/png', 'image/jpeg'], UNKNOWN, 'image/png'],
  [['*/*'], UNKNOWN, 'application/octet-stream'],
  [['*/*'], `data:image/png;base64,${PNG}`, 'image/png'],
])('a body of the types %j that is given as %s goes out as %s', async (types, body, sentAs) => {
  const content = Object.fromEntries(types.map((type) => [type, { schema: FILE }]));

  expect((await upload({ content }, { body })).sent.headers['content-type']).toBe(sentAs);
});

test('a file of no known type is refused unsent, where a range needs one', async () => {
  const { text, count } = await upload(bodyOf(FILE, 'image/*'), { body: UNKNOWN });

  expect([count, text]).toEqual([0, expect.stringMatching(/^bad_args: .*image\/\*.*data:TYPE;base64,/)]);
});

test.each(['application/x-www-form-urlencoded', 'application/JSON', 'multipart/form-data'])(
  "a caller cannot have a file's bytes read as fields, with the type %s",
  async (type) => {
    const { sent } = await upload(bodyOf(FILE, '*/*'), {
      body: `data:${type};base64,${btoa('_method=DELETE')}`,
    });

    expect(sent.headers['content-type']).toBe('application/octet-stream');
  },
);

test.each(['image/*', 'image/png, image/jpeg'])(
  'each file of a form gets its own type within %s',
  async (contentType) => {
    const form = object({ photos: { type: 'array', items: FILE } });
    const requestBody = bodyOf(form, 'multipart/form-data', { encoding: { photos: { contentType } } });

    const { sent } = await upload(requestBody, { photos: [PNG, JPEG] });

    expect(String(sent.body).match(/(?<=Content-Type: )\S+/g)).toEqual(['image/png', 'image/jpeg']);
  },
);
