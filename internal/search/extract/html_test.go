package extract

import "testing"

func TestHiddenHTMLIsLeftOut(t *testing.T) {
	for _, page := range []string{
		`<p>a <span style="color: red; DISPLAY : none !important">x</span>b`,
		`<div hidden><div>x</div>x</div>a b`,
		`<p hidden>x<br>x<p>a b`,
		`<ul><li hidden><p>x<ul><li>x</ul>x<li>a b</ul>`,
		`<table><tr style='visibility:hidden'><td>x<td>x<tr><td>a<td>b</table>`,
		`<section><span hidden>x</i>x</section>a <img hidden><input hidden>b`,
		`<template><template>x</template>x</template>a <script src="s"/>b`,
		`<p style="--display:none" data-hidden>a <i hidden="until-found">b</i>`,
	} {
		if d, _ := HTML(page); d.Text != "a b\n\n" {
			t.Errorf("%s gives %q", page, d.Text)
		}
	}
}

func TestHTMLKeepsHeadingsAndLinesOfCode(t *testing.T) {
	d, err := HTML("<h2>Set\nup</h2><pre><code># first\nrun <b>it</b><br>stop</code></pre><pre><div>a</div><div>b</div></pre>Done.")
	want := Document{"Set up", "## Set up\n\n    # first\n    run it\n    stop\n\n    a\n    b\n\nDone.\n\n"}
	if d != want || err != nil {
		t.Errorf("got %q, %v", d, err)
	}
}

func TestAPageIsDecodedAsItDeclares(t *testing.T) {
	for _, c := range []struct{ head, body, want string }{
		{`<meta charset="gb18030">`, "\xcd\xa3\xb3\xb5", "停车"},
		{`<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=Shift_JIS">`, "\x93\x8c\x8b\x9e", "東京"},
		{`<?xml version="1.0" encoding="ISO-8859-1"?>`, "caf\xe9", "café"},
		{`<meta charset=iso-2022-jp>`, "\x1b$BEl5~\x1b(B", "東京"},
		{`<!-- <meta charset=koi8-r> --><meta charset=windows-1251>`, "\xcc\xe0\xff\xea", "Маяк"},
		{`<meta charset=windows-1252>`, "café", "café"},
		{`<meta charset=utf-8>`, "caf\xe9", "caf\xe9"},
		{`<meta charset=unheard-of>`, "caf\xe9", "caf\xe9"},
	} {
		if got, err := DecodePage([]byte(c.head + c.body)); string(got) != c.head+c.want || err != nil {
			t.Errorf("%s gives %q, %v", c.head, got, err)
		}
	}
}
