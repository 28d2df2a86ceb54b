const { configs } = require('@eslint/js')

const globals = { Buffer: 'readonly', console: 'readonly', process: 'readonly' }

module.exports = [configs.recommended, { languageOptions: { globals } }]
