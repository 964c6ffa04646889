package markup

var syntaxes = []syntax{
	{
		names: " go golang ", line: "//", open: "/*", close: "*/", quotes: `"'`, raw: "`",
		keywords: " break case chan const continue default defer else fallthrough for func go goto if import interface map" +
			" package range return select struct switch type var any bool byte error float64 int int64 rune string uint ",
	},
	{
		names: " js javascript jsx mjs cjs ts typescript tsx ", line: "//", open: "/*", close: "*/", quotes: `"'`, raw: "`",
		keywords: " as async await break case catch class const continue default delete do else enum export extends finally for" +
			" from function if implements import in instanceof interface let new of private public readonly return static super" +
			" switch this throw try type typeof var void while yield boolean number string ",
	},
	{
		names: " py python pyi ", line: "#", quotes: `"'`, triple: true,
		keywords: " and as assert async await break case class continue def del elif else except finally for from global if" +
			" import in is lambda match nonlocal not or pass raise return self try while with yield ",
	},
	{
		names: " rs rust ", line: "//", open: "/*", close: "*/", quotes: `"`,
		keywords: " as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move" +
			" mut pub ref return self static struct super trait type unsafe use where while bool str usize ",
	},
	{
		names: " c h cc cpp cxx hpp c++ m objc cs csharp java dart php proto ", line: "//", open: "/*", close: "*/", quotes: `"'`,
		keywords: " abstract async auto await bool boolean break case catch char class const constexpr continue default define" +
			" delete do double else endif enum extends extern final finally float for foreach function goto if ifdef ifndef" +
			" implements import include inline int interface long namespace new override package private protected public" +
			" return short sizeof static struct switch template this throw throws try typedef typename union unsigned using" +
			" var virtual void volatile while ",
	},
	{
		names: " swift kt kts kotlin scala zig ", line: "//", open: "/*", close: "*/", quotes: `"`, triple: true,
		keywords: " as async await break case catch class const continue data def default defer do else enum extension fn for" +
			" fun func guard if import in init interface is let match object override package private protocol pub public" +
			" return self static struct suspend switch this throw throws trait try val var when where while ",
	},
	{
		names: " rb ruby ex exs elixir ", line: "#", quotes: `"'`, triple: true,
		keywords: " alias and begin break case class cond def defmodule defp do else elsif end ensure fn for if import in module" +
			" next not or raise require rescue return self super then unless until use when while with yield ",
	},
	{
		names: " sh bash zsh shell console fish make makefile mk dockerfile ps1 powershell ", line: "#", quotes: `"'`,
		keywords: " case cd do done echo elif else esac exec exit export fi for function if in local return set source then" +
			" trap unset until while ARG CMD COPY ENTRYPOINT ENV FROM RUN WORKDIR ",
	},
	{
		names: " lua ", line: "--", open: "--[[", close: "]]", quotes: `"'`,
		keywords: " and break do else elseif end for function goto if in local not or repeat return then until while ",
	},
	{
		names: " sql sqlite postgresql mysql ", line: "--", open: "/*", close: "*/", quotes: `"'`, anyCase: true,
		keywords: " add alter and as asc begin between by case commit create default delete desc distinct drop else end exists" +
			" foreign from group having if in index inner insert into is join key left like limit not on or order primary" +
			" references returning select set table then union unique update values view when where with ",
	},
	{names: " json jsonc jsonl json5 ", line: "//", quotes: `"`, keys: true, keywords: " true false null "},
	{names: " yaml yml toml ini env conf hcl tf ", line: "#", quotes: `"'`, keys: true, keywords: " true false null "},
	{names: " css scss less ", open: "/*", close: "*/", quotes: `"'`, keys: true, keywords: " important import media "},
	{names: " html htm xml svg vue svelte plist ", open: "<!--", close: "-->", quotes: `"`, tags: true},
	{names: " diff patch ", patch: true},
}
