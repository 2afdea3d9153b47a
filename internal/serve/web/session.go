package web

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/runner/token"
)

// The cookies. A flash says what was just done, once.
const (
	sessionCookie = "pawl"
	flashCookie   = "pawl-done"
)

// whoHeader names the person for whom the page that sends it was drawn. Another tab may have signed in since.
const whoHeader = "Pawl-Who"

var forwardedHTTPS = regexp.MustCompile(`(?i)^[^,]*\bproto="?https\b`)

// secure reports whether the request came over HTTPS. It believes any proxy, because a
// false header can only make a cookie stricter.
func (v *visit) secure() bool {
	proto, _, _ := strings.Cut(v.r.Header.Get("X-Forwarded-Proto"), ",")
	return v.r.TLS != nil || strings.EqualFold(strings.TrimSpace(proto), "https") || forwardedHTTPS.MatchString(v.r.Header.Get("Forwarded"))
}

// cookieName has the port, since a browser keeps one jar for all the servers on a host.
func (v *visit) cookieName(name string) string {
	if _, port, err := net.SplitHostPort(v.r.Host); err == nil {
		name += "-" + port
	}
	if v.secure() {
		return "__Host-" + name // No other subdomain can set a cookie with this prefix.
	}
	return name
}

func (v *visit) cookie(name string) string {
	if c, err := v.r.Cookie(v.cookieName(name)); err == nil {
		return c.Value
	}
	return ""
}

// setCookie deletes a cookie whose life is negative. Lax lets a link in a message
// open a page, and is safe since every decision is a POST.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
	})
}

// ownPage matches the pages to which a form may lead. It leaves no room for a
// second slash or a backslash, which a browser would take for another host.
var ownPage = regexp.MustCompile(`^/(inbox|runs|machines|evaluations|docs)(/[\w:@%~-][\w.:@%~-]*)*(\?[\w.%=&+~:@-]*)?$`)

// local gives an address if it is one of the dashboard's, and otherwise the front page.
func local(address string) string {
	if ownPage.MatchString(address) {
		return address
	}
	return "/"
}

func (v *visit) askToSignIn() error {
	if v.r.Header.Get(formHeader) != "" {
		return refuse(http.StatusUnauthorized, "you are not signed in, so nothing was recorded; sign in from another tab, and try again")
	} else if v.r.Method == http.MethodPost {
		return v.signInForm(http.StatusUnauthorized, "You are not signed in, so nothing was recorded. Sign in, and try again.", "")
	} else if next := local(v.r.URL.RequestURI()); next != "/" {
		return v.redirect("/signin?next=" + url.QueryEscape(next))
	}
	return v.redirect("/signin")
}

func (v *visit) signInForm(status int, problem, next string) error {
	return v.render(status, "signin", page{Title: "Sign in", Data: map[string]string{"Problem": problem, "Next": local(next)}})
}

func (v *visit) signInPage() error {
	code, next := v.query("code"), v.query("next")
	if code == "" || v.r.Method == http.MethodHead { // A check of the link must not spend it.
		return v.signInForm(http.StatusOK, "", next)
	}
	session, err := v.service.Tokens.Redeem(v.r.Context(), code)
	if errors.Is(err, token.ErrUnknown) && v.who.ID != "" {
		return v.redirect(local(next))
	}
	return v.begin(session, err, "That link has been used, or has expired. Sign in with a token.", next)
}

func (v *visit) signIn() error {
	session, err := v.service.Tokens.SignIn(v.r.Context(), strings.TrimSpace(v.r.PostForm.Get("token")))
	return v.begin(session, err, "That token is wrong, or has been revoked.", v.r.PostForm.Get("next"))
}

// begin puts a new session in the place of any that the browser has.
func (v *visit) begin(session string, err error, unknown, next string) error {
	if errors.Is(err, token.ErrUnknown) {
		return v.signInForm(http.StatusUnauthorized, unknown, next)
	} else if err != nil {
		return err
	} else if err := v.service.Tokens.SignOut(v.r.Context(), v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.setCookie(sessionCookie, session, token.SessionLife)
	return v.redirect(local(next))
}

func (v *visit) signOut() error {
	if err := v.service.Tokens.SignOut(v.r.Context(), v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect("/signin")
}
