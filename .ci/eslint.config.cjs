const { configs } = require('@eslint/js')

const globals = { Buffer: 'readonly', console: 'readonly', process: 'readonly' }

// tsc knows the browser's names, and checks them.
const page = { files: ['**/assets/*.js'], rules: { 'no-undef': 'off' } }

module.exports = [configs.recommended, { languageOptions: { globals } }, page]
