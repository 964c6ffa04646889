package syntax

// language is all that the lexer knows of one. Its lists of words are strings,
// so that the table costs nothing at start-up.
type language struct {
	names    string
	spans    []delimited // the first that matches is taken
	keywords string
	anyCase  bool
	diff     bool
}

// delimited is a kind of comment or string. One with no end runs to the end of the line.
type delimited struct {
	kind       Kind
	start, end string
	escapes    bool // a backslash hides the next character
	multiline  bool
	character  bool // it holds one character
}

var (
	slashes   = delimited{kind: Comment, start: "//"}
	hash      = delimited{kind: Comment, start: "#"}
	dashes    = delimited{kind: Comment, start: "--"}
	stars     = delimited{kind: Comment, start: "/*", end: "*/", multiline: true}
	double    = delimited{kind: String, start: `"`, end: `"`, escapes: true}
	single    = delimited{kind: String, start: "'", end: "'", escapes: true}
	character = delimited{kind: String, start: "'", end: "'", escapes: true, character: true}
	backticks = delimited{kind: String, start: "`", end: "`", multiline: true}
	triple    = delimited{kind: String, start: `"""`, end: `"""`, multiline: true}
)

const control = "if else for while do switch case default break continue return true false "

var languages = []language{
	{names: "diff patch", diff: true},
	{
		names: "go golang", spans: []delimited{slashes, stars, double, character, backticks},
		keywords: "if else for switch case default break continue return true false nil iota chan const defer fallthrough func go goto " +
			"import interface map package range select struct type var",
	},
	{
		names: "js jsx mjs cjs javascript ts tsx typescript", spans: []delimited{slashes, stars, double, single, backticks},
		keywords: control + "null undefined as async await catch class const delete enum export extends finally from function implements import " +
			"in instanceof interface let new of static super this throw try type typeof var void yield",
	},
	{
		names: "py python python3 pyi", spans: []delimited{hash, triple, {kind: String, start: "'''", end: "'''", multiline: true}, double, single},
		keywords: "if elif else for while break continue return True False None and as assert async await class def del except finally from " +
			"global import in is lambda nonlocal not or pass raise try with yield",
	},
	{
		names: "rs rust", spans: []delimited{slashes, stars, double, character},
		keywords: "if else for while loop match break continue return true false as async await const crate dyn enum extern fn impl in let " +
			"mod move mut pub ref self Self static struct super trait type unsafe use where",
	},
	{
		names: "c h cc cpp cxx hpp c++ m objc cs csharp java kt kts kotlin swift scala dart zig proto", spans: []delimited{slashes, stars, triple, double, character},
		keywords: control + "null nullptr nil abstract auto bool catch char class const double enum extends extern final finally float fn fun func " +
			"implements import include int interface let long namespace new override package private protected public sizeof static struct " +
			"template this throw try typedef union unsigned using val var virtual void",
	},
	{
		names: "php", spans: []delimited{slashes, hash, stars, double, single},
		keywords: control + "null as catch class const echo extends foreach function namespace new private protected public static throw try use",
	},
	{
		names: "rb ruby ex exs elixir", spans: []delimited{hash, double, single},
		keywords: "if elsif else unless for while until do end case when break next return true false nil begin class def ensure module rescue self yield",
	},
	{
		names: "sh bash zsh shell console fish make makefile mk dockerfile ps1 powershell", spans: []delimited{hash, double, {kind: String, start: "'", end: "'"}},
		keywords: "if then elif else fi for in while until do done case esac function return export local",
	},
	{
		names: "lua", spans: []delimited{dashes, double, single},
		keywords: "if then elseif else end for in while do repeat until break return true false nil and or not function local",
	},
	{
		names: "sql sqlite postgresql mysql", spans: []delimited{dashes, stars, {kind: String, start: "'", end: "'"}}, anyCase: true,
		keywords: "select from where and or not null in is as on join left inner group order by having limit union insert into values update " +
			"set delete create alter drop table index primary key references with case when then else end distinct",
	},
	{names: "json jsonc jsonl json5", spans: []delimited{slashes, double}, keywords: "true false null"},
	{names: "yaml yml toml ini env conf hcl tf", spans: []delimited{hash, double}, keywords: "true false null"},
	{names: "css scss less", spans: []delimited{stars, double, single}},
	{names: "html htm xml svg vue svelte plist", spans: []delimited{{kind: Comment, start: "<!--", end: "-->", multiline: true}, double}},
}
